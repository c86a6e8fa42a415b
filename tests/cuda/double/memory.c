/* Memory and copies. A device's addresses lie where the host can't read, and are never reused. */
#include "double.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_ADDRESS G_GUINT64_CONSTANT (0x00da5a5a00000000)
#define MARGIN ((gsize) 256)
#define DEFAULT_MEMORY ((gint64) 2 << 30)

typedef struct
{
  CUcontext context;
  CUdeviceptr address;
  gsize bytes;
  char *storage; /* with a margin on each side */
} Allocation;

typedef struct
{
  gpointer to;
  gconstpointer from;
  gsize bytes;
  char snapshot[];
} Copy;

typedef struct
{
  char *to;
  guint32 value;
  gsize element_bytes, count;
} Fill;

static GTree *allocations; /* by address */
static GHashTable *pinned; /* sizes, by the host's address */
static CUdeviceptr next_address = FIRST_ADDRESS;

static int
compare_addresses (gconstpointer first, gconstpointer second)
{
  return (first < second) - (first > second);
}

__attribute__ ((constructor)) static void
create_tables (void)
{
  allocations = g_tree_new (compare_addresses);
  pinned = g_hash_table_new (NULL, NULL);
}

static void
repeat (char *memory, gsize pattern_bytes, gsize bytes)
{
  for (gsize done = pattern_bytes; done < bytes; done *= 2)
    memcpy (memory + done, memory, MIN (done, bytes - done));
}

void
poison (gpointer memory, gsize bytes)
{
  const guint16 pattern = 0x7ff7;

  memcpy (memory, &pattern, MIN (bytes, sizeof pattern));
  repeat (memory, sizeof pattern, bytes);
}

gboolean
is_device_address (guint64 word)
{
  return word >= FIRST_ADDRESS && word < next_address;
}

/* The tree descends, so this finds the last one that starts at or before @address. An
 * allocation's end counts as within it. */
static Allocation *
find_allocation (CUdeviceptr address)
{
  GTreeNode *node = g_tree_lower_bound (allocations, (gpointer) address);
  Allocation *allocation = node != NULL ? g_tree_node_value (node) : NULL;

  return allocation != NULL && address - allocation->address <= allocation->bytes ? allocation
                                                                                  : NULL;
}

static gpointer
resolve_in (CUcontext context, CUdeviceptr address, gsize bytes, const char *role)
{
  Allocation *allocation = find_allocation (address);

  if (!is_device_address (address))
    refuse (0, "%s is a host pointer", role);
  else if (allocation == NULL)
    refuse (0, "%s is freed memory, or outside any allocation", role);
  else if (allocation->context != context)
    refuse (0, "%s is on another device", role);
  else if (bytes > allocation->address + allocation->bytes - address)
    refuse (0, "%s goes beyond the end of its allocation", role);
  else
    return allocation->storage + MARGIN + (address - allocation->address);
  return NULL;
}

gpointer
resolve (CUdeviceptr address, gsize bytes, const char *role)
{
  return resolve_in (current_context (), address, bytes, role);
}

gboolean
are_margins_intact (CUdeviceptr address)
{
  const Allocation *allocation = find_allocation (address);
  char expected[MARGIN];

  poison (expected, MARGIN);
  return memcmp (allocation->storage, expected, MARGIN) == 0
         && memcmp (allocation->storage + MARGIN + allocation->bytes, expected, MARGIN) == 0;
}

CUresult
cuMemGetInfo (size_t *free, size_t *total)
{
  ENTER (NULL);

  *total = setting ("CUDA_DOUBLE_MEMORY", DEFAULT_MEMORY);
  *free = *total - MIN (*total, current_context ()->used_bytes);
  return CUDA_SUCCESS;
}

CUresult
cuMemAlloc (CUdeviceptr *dptr, size_t bytesize)
{
  ENTER (NULL);
  size_t available = 0, total;
  Allocation *allocation;
  gpointer storage;

  if (bytesize == 0)
    return refuse (CUDA_ERROR_INVALID_VALUE, "an allocation is empty");
  cuMemGetInfo (&available, &total);
  if (bytesize > available || posix_memalign (&storage, MARGIN, bytesize + 2 * MARGIN) != 0)
    return CUDA_ERROR_OUT_OF_MEMORY;

  allocation = g_new (Allocation, 1);
  *allocation = (Allocation){ current_context (), next_address, bytesize, storage };
  poison (storage, MARGIN + bytesize);
  poison (allocation->storage + MARGIN + bytesize, MARGIN);
  g_tree_insert (allocations, (gpointer) next_address, allocation);
  allocation->context->used_bytes += bytesize;
  next_address += (bytesize / MARGIN + 2) * MARGIN;
  count ("allocations", 1);
  *dptr = allocation->address;
  return CUDA_SUCCESS;
}

CUresult
cuMemFree (CUdeviceptr dptr)
{
  ENTER (NULL);
  Allocation *allocation = g_tree_lookup (allocations, (gpointer) dptr);

  if (allocation == NULL)
    return refuse (CUDA_ERROR_INVALID_VALUE, "what is to be freed is no allocation");
  finish_all_work (allocation->context);
  g_tree_remove (allocations, (gpointer) dptr);
  allocation->context->used_bytes -= allocation->bytes;
  free (allocation->storage);
  g_free (allocation);
  return CUDA_SUCCESS;
}

CUresult
cuMemHostAlloc (void **pp, size_t bytesize, unsigned int Flags)
{
  ENTER (NULL);

  *pp = g_malloc (bytesize);
  g_hash_table_insert (pinned, *pp, GSIZE_TO_POINTER (bytesize));
  return CUDA_SUCCESS;
}

CUresult
cuMemFreeHost (void *p)
{
  ENTER (NULL);

  if (!g_hash_table_remove (pinned, p))
    return refuse (CUDA_ERROR_INVALID_VALUE, "what is to be freed isn't pinned memory");
  finish_all_work (current_context ());
  g_free (p);
  return CUDA_SUCCESS;
}

static gboolean
is_pinned_range (gpointer start, gpointer bytes, gpointer memory)
{
  return (guintptr) memory - (guintptr) start < GPOINTER_TO_SIZE (bytes);
}

static void
run_copy (gpointer data)
{
  Copy *copy = data;

  memcpy (copy->to, copy->from, copy->bytes);
}

static CUresult
defer_copy (CUstream stream, gpointer to, gconstpointer from, gsize bytes, gboolean reads_now)
{
  Copy *copy;

  if (to == NULL || from == NULL)
    return CUDA_ERROR_INVALID_VALUE;
  if ((guintptr) to < (guintptr) from + bytes && (guintptr) from < (guintptr) to + bytes)
    return refuse (CUDA_ERROR_INVALID_VALUE, "a copy's ranges overlap");
  copy = g_malloc (sizeof (Copy) + (reads_now ? bytes : 0));
  copy->to = to;
  copy->from = reads_now ? memcpy (copy->snapshot, from, bytes) : from;
  copy->bytes = bytes;
  defer (stream, run_copy, copy);
  return CUDA_SUCCESS;
}

CUresult
cuMemcpyHtoDAsync (CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount, CUstream hStream)
{
  ENTER (hStream);

  if (is_device_address ((guintptr) srcHost))
    return refuse (CUDA_ERROR_INVALID_VALUE, "an upload's source is on a device");
  count ("uploads", 1);
  count ("uploaded_bytes", ByteCount);
  return defer_copy (hStream, resolve (dstDevice, ByteCount, "an upload's target"), srcHost,
                     ByteCount, !g_hash_table_find (pinned, is_pinned_range, (gpointer) srcHost));
}

CUresult
cuMemcpyDtoHAsync (void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
  ENTER (hStream);

  if (is_device_address ((guintptr) dstHost))
    return refuse (CUDA_ERROR_INVALID_VALUE, "a download's target is on a device");
  count ("downloads", 1);
  count ("downloaded_bytes", ByteCount);
  poison (dstHost, ByteCount);
  return defer_copy (hStream, dstHost, resolve (srcDevice, ByteCount, "a download's source"),
                     ByteCount, FALSE);
}

CUresult
cuMemcpyDtoDAsync (CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
  ENTER (hStream);

  count ("copies", 1);
  return defer_copy (hStream, resolve (dstDevice, ByteCount, "a copy's target"),
                     resolve (srcDevice, ByteCount, "a copy's source"), ByteCount, FALSE);
}

CUresult
cuMemcpyPeer (CUdeviceptr dstDevice, CUcontext dstContext, CUdeviceptr srcDevice,
              CUcontext srcContext, size_t ByteCount)
{
  ENTER (NULL);
  gpointer to = resolve_in (dstContext, dstDevice, ByteCount, "a copy's target");
  gpointer from = resolve_in (srcContext, srcDevice, ByteCount, "a copy's source");

  if (to == NULL || from == NULL)
    return CUDA_ERROR_INVALID_VALUE;
  count ("copies", 1);
  finish_all_work (srcContext);
  finish_all_work (dstContext);
  memcpy (to, from, ByteCount);
  return CUDA_SUCCESS;
}

static void
run_fill (gpointer data)
{
  Fill *fill = data;

  memcpy (fill->to, &fill->value, fill->element_bytes);
  repeat (fill->to, fill->element_bytes, fill->element_bytes * fill->count);
}

static CUresult
defer_fill (CUstream stream, CUdeviceptr to, guint32 value, gsize element_bytes, gsize n_elements)
{
  ENTER (stream);
  Fill fill = { resolve (to, element_bytes * n_elements, "a fill's target"), value, element_bytes,
                n_elements };

  if (fill.to == NULL)
    return CUDA_ERROR_INVALID_VALUE;
  if (to % element_bytes != 0)
    return refuse (CUDA_ERROR_INVALID_VALUE, "a fill's target is misaligned");
  count ("fills", 1);
  if (n_elements > 0)
    defer (stream, run_fill, g_memdup2 (&fill, sizeof fill));
  return CUDA_SUCCESS;
}

CUresult
cuMemsetD8Async (CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
  return defer_fill (hStream, dstDevice, uc, sizeof uc, N);
}

CUresult
cuMemsetD16Async (CUdeviceptr dstDevice, unsigned short us, size_t N, CUstream hStream)
{
  return defer_fill (hStream, dstDevice, us, sizeof us, N);
}

CUresult
cuMemsetD32Async (CUdeviceptr dstDevice, unsigned int ui, size_t N, CUstream hStream)
{
  return defer_fill (hStream, dstDevice, ui, sizeof ui, N);
}
