/* Kernels that only move data take it in aligned units of 1, 2, 4, 8 or 16 bytes. All threads of a
 * launch branch the same way on the size. */
struct alignas (16) Unit
{
  u64 low;
  u64 high;
};

__device__ inline Unit
load_unit (const void *data, i64 index, int bytes)
{
  Unit unit = { 0, 0 };

  if (bytes == 16)
    unit = ((const Unit *) data)[index];
  else if (bytes == 4)
    unit.low = ((const u32 *) data)[index];
  else if (bytes == 8)
    unit.low = ((const u64 *) data)[index];
  else
    unit.low = bytes == 2 ? ((const u16 *) data)[index] : ((const u8 *) data)[index];
  return unit;
}

__device__ inline void
store_unit (void *data, i64 index, int bytes, Unit unit)
{
  if (bytes == 16)
    ((Unit *) data)[index] = unit;
  else if (bytes == 4)
    ((u32 *) data)[index] = (u32) unit.low;
  else if (bytes == 8)
    ((u64 *) data)[index] = unit.low;
  else if (bytes == 2)
    ((u16 *) data)[index] = (u16) unit.low;
  else
    ((u8 *) data)[index] = (u8) unit.low;
}
