#include "core/dtype.h"

#include <float.h>
#include <math.h>

static const struct
{
  const char *name;
  const char *numpy_code;
  gsize size;
  gint64 least; /* of an integer */
  gint64 most;
} dtypes[] = {
  [ANF_DTYPE_FLOAT16] = { "f16", "f2", 2 },
  [ANF_DTYPE_BFLOAT16] = { "bf16", "V2", 2 },
  [ANF_DTYPE_FLOAT32] = { "f32", "f4", 4 },
  [ANF_DTYPE_FLOAT64] = { "f64", "f8", 8 },
  [ANF_DTYPE_INT8] = { "i8", "i1", 1, G_MININT8, G_MAXINT8 },
  [ANF_DTYPE_INT16] = { "i16", "i2", 2, G_MININT16, G_MAXINT16 },
  [ANF_DTYPE_INT32] = { "i32", "i4", 4, G_MININT32, G_MAXINT32 },
  [ANF_DTYPE_INT64] = { "i64", "i8", 8, G_MININT64, G_MAXINT64 },
  [ANF_DTYPE_UINT8] = { "u8", "u1", 1, 0, G_MAXUINT8 },
  [ANF_DTYPE_UINT16] = { "u16", "u2", 2, 0, G_MAXUINT16 },
  [ANF_DTYPE_UINT32] = { "u32", "u4", 4, 0, G_MAXUINT32 },
  [ANF_DTYPE_BOOL] = { "bool", "b1", 1, 0, 1 },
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
  return dtype == ANF_DTYPE_FLOAT32 || dtype == ANF_DTYPE_FLOAT64 || anf_dtype_is_half (dtype);
}

gboolean
anf_dtype_is_half (AnfDType dtype)
{
  return dtype == ANF_DTYPE_FLOAT16 || dtype == ANF_DTYPE_BFLOAT16;
}

gint64
anf_dtype_least (AnfDType dtype)
{
  return dtypes[dtype].least;
}

gint64
anf_dtype_most (AnfDType dtype)
{
  return dtypes[dtype].most;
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

/* The two floats of 16 bits differ only in how many are the fraction's. */
typedef struct
{
  int fraction_bits;
  int least_exponent; /* of a normal number */
  guint infinity;
} HalfFormat;

#define HALF_SIGN 0x8000u

static HalfFormat
half_format (AnfDType dtype)
{
  return dtype == ANF_DTYPE_FLOAT16 ? (HalfFormat){ 10, -14, 0x7c00 }
                                    : (HalfFormat){ 7, -126, 0x7f80 };
}

static double
decode_half (HalfFormat format, guint bits)
{
  guint magnitude = bits & ~HALF_SIGN, binade = MAX (magnitude >> format.fraction_bits, 1) - 1;
  double value = ldexp (magnitude - (binade << format.fraction_bits),
                        (int) binade + format.least_exponent - format.fraction_bits);

  if (magnitude >= format.infinity)
    value = magnitude == format.infinity ? INFINITY : NAN;
  return bits & HALF_SIGN ? -value : value;
}

/* Rounds to nearest, ties to even. A fraction that rounds up carries into the exponent. */
static guint16
encode_half (HalfFormat format, double value)
{
  guint sign = signbit (value) ? HALF_SIGN : 0, magnitude;
  int exponent;

  if (!isfinite (value))
    return sign | format.infinity | (isnan (value) ? 1u << (format.fraction_bits - 1) : 0);
  exponent = value != 0 ? MAX (ilogb (value), format.least_exponent) : format.least_exponent;
  magnitude = ((guint) (exponent - format.least_exponent) << format.fraction_bits)
              + (guint) nearbyint (ldexp (fabs (value), format.fraction_bits - exponent));
  return sign | MIN (magnitude, format.infinity);
}

double
anf_dtype_load_real (AnfDType dtype, gconstpointer data, gint64 index)
{
  if (dtype == ANF_DTYPE_FLOAT32)
    return ((const float *) data)[index];
  if (dtype == ANF_DTYPE_FLOAT64)
    return ((const double *) data)[index];
  if (anf_dtype_is_half (dtype))
    return decode_half (half_format (dtype), ((const guint16 *) data)[index]);
  return (double) anf_dtype_load_integer (dtype, data, index);
}

gint64
anf_dtype_load_integer (AnfDType dtype, gconstpointer data, gint64 index)
{
  switch (dtype)
    {
    case ANF_DTYPE_FLOAT16:
    case ANF_DTYPE_BFLOAT16:
    case ANF_DTYPE_FLOAT32:
    case ANF_DTYPE_FLOAT64:
      return truncate_real (anf_dtype_load_real (dtype, data, index));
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
    case ANF_DTYPE_UINT16:
      return ((const guint16 *) data)[index];
    case ANF_DTYPE_UINT32:
      return ((const guint32 *) data)[index];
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
  else if (anf_dtype_is_half (dtype))
    ((guint16 *) data)[index] = encode_half (half_format (dtype), value);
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
    case ANF_DTYPE_FLOAT16:
    case ANF_DTYPE_BFLOAT16:
    case ANF_DTYPE_FLOAT64:
      anf_dtype_store_real (dtype, data, index, (double) value);
      break;
    case ANF_DTYPE_INT8:
    case ANF_DTYPE_UINT8:
      ((guint8 *) data)[index] = (guint8) value;
      break;
    case ANF_DTYPE_INT16:
    case ANF_DTYPE_UINT16:
      ((guint16 *) data)[index] = (guint16) value;
      break;
    case ANF_DTYPE_INT32:
    case ANF_DTYPE_UINT32:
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

void
anf_dtype_store_nearest (AnfDType dtype, gpointer data, gint64 index, double value)
{
  if (anf_dtype_is_float (dtype))
    anf_dtype_store_real (dtype, data, index, value);
  else
    {
      gint64 nearest = truncate_real (nearbyint (value));

      anf_dtype_store_integer (dtype, data, index,
                               CLAMP (nearest, dtypes[dtype].least, dtypes[dtype].most));
    }
}

double
anf_dtype_round (AnfDType dtype, double value)
{
  if (anf_dtype_is_half (dtype))
    return decode_half (half_format (dtype), encode_half (half_format (dtype), value));
  return dtype == ANF_DTYPE_FLOAT32 ? (float) value : value;
}

double
anf_dtype_most_real (AnfDType dtype)
{
  if (anf_dtype_is_half (dtype))
    return dtype == ANF_DTYPE_FLOAT16 ? 0x1.ffcp15 : 0x1.fep127;
  return dtype == ANF_DTYPE_FLOAT64 ? DBL_MAX : FLT_MAX;
}

double
anf_dtype_least_normal (AnfDType dtype)
{
  if (dtype == ANF_DTYPE_FLOAT16)
    return 0x1p-14;
  return dtype == ANF_DTYPE_FLOAT64 ? DBL_MIN : FLT_MIN;
}
