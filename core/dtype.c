#include "core/dtype.h"

#include <math.h>

static const struct
{
  const char *name;
  const char *numpy_code;
  gsize size;
} dtypes[] = {
  [ANF_DTYPE_FLOAT32] = { "f32", "f4", 4 }, [ANF_DTYPE_FLOAT64] = { "f64", "f8", 8 },
  [ANF_DTYPE_INT8] = { "i8", "i1", 1 },     [ANF_DTYPE_INT16] = { "i16", "i2", 2 },
  [ANF_DTYPE_INT32] = { "i32", "i4", 4 },   [ANF_DTYPE_INT64] = { "i64", "i8", 8 },
  [ANF_DTYPE_UINT8] = { "u8", "u1", 1 },    [ANF_DTYPE_BOOL] = { "bool", "b1", 1 },
};

gboolean
anf_dtype_is_valid (int value)
{
  return value > 0 && value < (int) G_N_ELEMENTS (dtypes) && dtypes[value].name != NULL;
}

gsize
anf_dtype_size (AnfDType dtype)
{
  return dtypes[dtype].size;
}

gboolean
anf_dtype_is_float (AnfDType dtype)
{
  return dtype == ANF_DTYPE_FLOAT32 || dtype == ANF_DTYPE_FLOAT64;
}

const char *
anf_dtype_name (AnfDType dtype)
{
  return dtypes[dtype].name;
}

AnfDType
anf_dtype_from_name (const char *name)
{
  for (guint i = 0; i < G_N_ELEMENTS (dtypes); i++)
    if (g_strcmp0 (dtypes[i].name, name) == 0)
      return i;
  return ANF_DTYPE_NONE;
}

const char *
anf_dtype_numpy_code (AnfDType dtype)
{
  return dtypes[dtype].numpy_code;
}

AnfDType
anf_dtype_from_numpy_code (const char *code)
{
  for (guint i = 0; i < G_N_ELEMENTS (dtypes); i++)
    if (g_strcmp0 (dtypes[i].numpy_code, code) == 0)
      return i;
  return ANF_DTYPE_NONE;
}

static gint64
truncate_real (double value)
{
  if (isnan (value))
    return 0;
  if (value >= 0x1p63)
    return G_MAXINT64;
  return value <= -0x1p63 ? G_MININT64 : (gint64) value;
}

double
anf_dtype_load_real (AnfDType dtype, gconstpointer data, gint64 index)
{
  if (dtype == ANF_DTYPE_FLOAT32)
    return ((const float *) data)[index];
  if (dtype == ANF_DTYPE_FLOAT64)
    return ((const double *) data)[index];
  return (double) anf_dtype_load_integer (dtype, data, index);
}

gint64
anf_dtype_load_integer (AnfDType dtype, gconstpointer data, gint64 index)
{
  switch (dtype)
    {
    case ANF_DTYPE_FLOAT32:
      return truncate_real (((const float *) data)[index]);
    case ANF_DTYPE_FLOAT64:
      return truncate_real (((const double *) data)[index]);
    case ANF_DTYPE_INT8:
      return ((const gint8 *) data)[index];
    case ANF_DTYPE_INT16:
      return ((const gint16 *) data)[index];
    case ANF_DTYPE_INT32:
      return ((const gint32 *) data)[index];
    case ANF_DTYPE_INT64:
      return ((const gint64 *) data)[index];
    case ANF_DTYPE_UINT8:
      return ((const guint8 *) data)[index];
    case ANF_DTYPE_BOOL:
      return ((const guint8 *) data)[index] != 0;
    }
  g_assert_not_reached ();
}

void
anf_dtype_store_real (AnfDType dtype, gpointer data, gint64 index, double value)
{
  if (dtype == ANF_DTYPE_FLOAT32)
    ((float *) data)[index] = (float) value;
  else if (dtype == ANF_DTYPE_FLOAT64)
    ((double *) data)[index] = value;
  else if (dtype == ANF_DTYPE_BOOL)
    ((guint8 *) data)[index] = value != 0;
  else
    anf_dtype_store_integer (dtype, data, index, truncate_real (value));
}

void
anf_dtype_store_integer (AnfDType dtype, gpointer data, gint64 index, gint64 value)
{
  switch (dtype)
    {
    case ANF_DTYPE_FLOAT32:
      ((float *) data)[index] = (float) value;
      break;
    case ANF_DTYPE_FLOAT64:
      ((double *) data)[index] = (double) value;
      break;
    case ANF_DTYPE_INT8:
    case ANF_DTYPE_UINT8:
      ((guint8 *) data)[index] = (guint8) value;
      break;
    case ANF_DTYPE_INT16:
      ((guint16 *) data)[index] = (guint16) value;
      break;
    case ANF_DTYPE_INT32:
      ((guint32 *) data)[index] = (guint32) value;
      break;
    case ANF_DTYPE_INT64:
      ((gint64 *) data)[index] = value;
      break;
    case ANF_DTYPE_BOOL:
      ((guint8 *) data)[index] = value != 0;
      break;
    }
}
