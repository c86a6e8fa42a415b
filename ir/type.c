#include "ir/type.h"

#include "core/text.h"

static const char *const layout_names[] = {
  [ANF_LAYOUT_PLAIN] = "plain", [ANF_LAYOUT_NHWC] = "nhwc"
};

const char *
anf_layout_name (AnfLayout layout)
{
  return layout_names[layout];
}

gboolean
anf_layout_from_name (const char *name, AnfLayout *layout)
{
  for (guint i = 0; i < G_N_ELEMENTS (layout_names); i++)
    if (g_str_equal (name, layout_names[i]))
      {
        *layout = i;
        return TRUE;
      }
  return FALSE;
}

AnfTensorType
anf_tensor_type_of (const AnfTensor *tensor)
{
  AnfTensorType type = { .dtype = tensor->dtype, .rank = tensor->rank };

  memcpy (type.dims, tensor->dims, sizeof type.dims);
  return type;
}

gboolean
anf_tensor_type_check (const AnfTensorType *type, GError **error)
{
  gint64 known[ANF_MAX_RANK];

  for (guint i = 0; i < type->rank; i++)
    known[i] = MAX (type->dims[i], 1);
  return anf_dims_check (type->rank, known, error);
}

gboolean
anf_tensor_type_is_static (const AnfTensorType *type)
{
  for (guint i = 0; i < type->rank; i++)
    if (type->dims[i] < 0)
      return FALSE;
  return TRUE;
}

gint64
anf_tensor_type_n_elements (const AnfTensorType *type)
{
  return anf_tensor_type_is_static (type) ? anf_dims_product (type->rank, type->dims) : -1;
}

gint64
anf_tensor_type_bytes (const AnfTensorType *type)
{
  gint64 n_elements = anf_tensor_type_n_elements (type);

  return n_elements < 0 ? -1 : n_elements * (gint64) anf_dtype_size (type->dtype);
}

static gboolean
same_but_for_dims (const AnfTensorType *a, const AnfTensorType *b)
{
  return a->dtype == b->dtype && a->layout == b->layout && a->rank == b->rank;
}

gboolean
anf_tensor_type_equal (const AnfTensorType *a, const AnfTensorType *b)
{
  return same_but_for_dims (a, b) && memcmp (a->dims, b->dims, a->rank * sizeof (gint64)) == 0;
}

gboolean
anf_tensor_type_may_agree (const AnfTensorType *a, const AnfTensorType *b)
{
  gboolean agree = same_but_for_dims (a, b);

  for (guint i = 0; agree && i < a->rank; i++)
    agree = anf_dims_may_agree (a->dims[i], b->dims[i]);
  return agree;
}

gboolean
anf_tensor_type_refines (const AnfTensorType *specific, const AnfTensorType *general)
{
  gboolean refines = same_but_for_dims (specific, general);

  for (guint i = 0; refines && i < general->rank; i++)
    refines = general->dims[i] < 0 || general->dims[i] == specific->dims[i];
  return refines;
}

gboolean
anf_tensor_type_join (AnfTensorType *joined, const AnfTensorType *other)
{
  if (!same_but_for_dims (joined, other))
    return FALSE;
  for (guint i = 0; i < joined->rank; i++)
    if (joined->dims[i] != other->dims[i])
      joined->dims[i] = ANF_DIM_UNKNOWN;
  return TRUE;
}

void
anf_tensor_type_append (const AnfTensorType *type, GString *out)
{
  g_string_append (out, anf_dtype_name (type->dtype));
  g_string_append_c (out, '[');
  for (guint i = 0; i < type->rank; i++)
    {
      const char *symbol = anf_dim_symbol (type->dims[i]);

      if (i > 0)
        g_string_append_c (out, ',');
      if (type->dims[i] >= 0)
        g_string_append_printf (out, "%" G_GINT64_FORMAT, type->dims[i]);
      else if (symbol == NULL)
        g_string_append_c (out, '?');
      else if (g_ascii_isdigit (*symbol) || *symbol == '-')
        anf_text_append_quoted (out, symbol);
      else
        anf_text_append_name (out, symbol);
    }
  g_string_append_c (out, ']');
  if (type->layout != ANF_LAYOUT_PLAIN)
    g_string_append_printf (out, "{%s}", anf_layout_name (type->layout));
}

char *
anf_tensor_type_to_string (const AnfTensorType *type)
{
  GString *out = g_string_new (NULL);

  anf_tensor_type_append (type, out);
  return g_string_free (out, FALSE);
}

AnfType *
anf_type_new (guint n_items, const AnfTensorType *items)
{
  AnfType *type = g_malloc0 (sizeof (AnfType) + n_items * sizeof (AnfTensorType));

  type->n_items = n_items;
  g_atomic_ref_count_init (&type->n_sharers);
  if (items != NULL)
    memcpy (type->items, items, n_items * sizeof (AnfTensorType));
  return type;
}

AnfType *
anf_type_new_spelled (const char *spelling, guint n_items, const AnfTensorType *items)
{
  gsize item_bytes = n_items * sizeof (AnfTensorType), length = strlen (spelling);
  AnfType *type = g_malloc (sizeof (AnfType) + item_bytes + length + 1);

  type->n_items = n_items;
  g_atomic_ref_count_init (&type->n_sharers);
  type->spelling = memcpy (type->items + n_items, spelling, length + 1);
  if (n_items > 0)
    memcpy (type->items, items, item_bytes);
  return type;
}

AnfType *
anf_type_ref (AnfType *type)
{
  if (type != NULL)
    g_atomic_ref_count_inc (&type->n_sharers);
  return type;
}

void
anf_type_unref (AnfType *type)
{
  if (type != NULL && g_atomic_ref_count_dec (&type->n_sharers))
    g_free (type);
}

gboolean
anf_type_is_static (const AnfType *type)
{
  for (guint i = 0; i < type->n_items; i++)
    if (!anf_tensor_type_is_static (&type->items[i]))
      return FALSE;
  return TRUE;
}

static gboolean
all_items (const AnfType *a, const AnfType *b,
           gboolean (*related) (const AnfTensorType *, const AnfTensorType *))
{
  if (a->n_items != b->n_items)
    return FALSE;
  for (guint i = 0; i < a->n_items; i++)
    if (!related (&a->items[i], &b->items[i]))
      return FALSE;
  return TRUE;
}

gboolean
anf_type_equal (const AnfType *a, const AnfType *b)
{
  if (a == b || a == NULL || b == NULL)
    return a == b;
  if (a->spelling != NULL && b->spelling != NULL)
    return g_str_equal (a->spelling, b->spelling);
  return all_items (a, b, anf_tensor_type_equal);
}

gboolean
anf_type_may_agree (const AnfType *a, const AnfType *b)
{
  return all_items (a, b, anf_tensor_type_may_agree);
}

gboolean
anf_type_refines (const AnfType *specific, const AnfType *general)
{
  return all_items (specific, general, anf_tensor_type_refines);
}

gint64
anf_type_item_offset (const AnfType *type, guint item)
{
  gint64 offset = 0;

  for (guint i = 0; i < item; i++)
    offset += anf_align (anf_tensor_type_bytes (&type->items[i]));
  return offset;
}

void
anf_type_append (const AnfType *type, GString *out)
{
  if (type != NULL && type->spelling != NULL)
    g_string_append (out, type->spelling);
  else
    anf_type_append_brief (type, out);
}

void
anf_type_append_brief (const AnfType *type, GString *out)
{
  if (type == NULL || (type->spelling != NULL && type->n_items == 0))
    {
      g_string_append (out, type != NULL ? type->spelling : "?");
      return;
    }
  if (type->n_items != 1)
    g_string_append_c (out, '(');
  for (guint i = 0; i < type->n_items; i++)
    {
      if (i > 0)
        g_string_append (out, ", ");
      anf_tensor_type_append (&type->items[i], out);
    }
  if (type->n_items != 1)
    g_string_append_c (out, ')');
}

char *
anf_type_to_string (const AnfType *type)
{
  GString *out = g_string_new (NULL);

  anf_type_append (type, out);
  return g_string_free (out, FALSE);
}
