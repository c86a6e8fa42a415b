/* Shapes, which become types. They keep XLA's spelling, layouts and all. */
#include "dump/hlo/reader.h"

static AnfDType
find_dtype (Span word)
{
  g_autofree char *name = g_strndup (word.start, span_length (word));

  if (span_is (word, "pred"))
    return ANF_DTYPE_BOOL;
  if (*name == 's')
    *name = 'i';
  return anf_dtype_from_name (name);
}

/* "f32[2,<=8,?]{2,1,0}" */
static gboolean
take_array (Span *text, AnfTensorType *type)
{
  Span dims;

  *type = (AnfTensorType){ find_dtype (anf_hlo_take_word (text)) };
  if (type->dtype == ANF_DTYPE_NONE || !span_skip (text, "[") || !span_cut (text, "]", &dims))
    return FALSE;
  for (; !span_is_empty (dims); type->rank++)
    {
      Span dim = span_trim (span_take (&dims, ","));

      if (type->rank == ANF_MAX_RANK)
        return FALSE;
      if (span_is (dim, "?") || span_starts (dim, "<="))
        type->dims[type->rank] = ANF_DIM_UNKNOWN;
      else if (!anf_span_to_integer (dim, &type->dims[type->rank]) || type->dims[type->rank] < 0)
        return FALSE;
    }
  return (span_first (*text) != '{' || anf_hlo_skip_group (text))
         && anf_tensor_type_check (type, NULL);
}

/* We have no words for tokens, nested tuples, tuples of one item and some dtypes. */
static AnfType *
understand (const char *spelling)
{
  g_autoptr (GArray) items = g_array_new (FALSE, FALSE, sizeof (AnfTensorType));
  Span text = span_of (spelling);
  gboolean is_tuple = span_skip (&text, "(");

  do
    {
      AnfTensorType item;

      skip_space (&text);
      if (!take_array (&text, &item))
        return anf_type_new_spelled (spelling, 0, NULL);
      g_array_append_val (items, item);
    }
  while (span_skip (&text, ","));
  return anf_type_new_spelled (spelling, is_tuple && items->len == 1 ? 0 : items->len,
                               (AnfTensorType *) (gpointer) items->data);
}

AnfType *
anf_hlo_type (Reader *reader, Span shape)
{
  AnfEntry *entry = enter_span (reader->types, shape);

  if (entry->value == NULL)
    {
      anf_hlo_append_plain (shape, g_string_truncate (reader->scratch, 0));
      entry->value = understand (reader->scratch->str);
    }
  return anf_type_ref (entry->value);
}

static GArray *
split_tuple (Span text)
{
  GArray *shapes = g_array_new (FALSE, FALSE, sizeof (Span));

  for (gboolean has_more = span_skip (&text, "("); has_more; has_more = skip_symbol (&text, ','))
    {
      Span shape;

      skip_space (&text);
      shape = anf_hlo_take_shape (&text);
      g_array_append_val (shapes, shape);
    }
  return shapes;
}

Span
anf_hlo_item_shape (Reader *reader, const AnfType *tuple, guint index)
{
  GArray *shapes = g_hash_table_lookup (reader->item_shapes, tuple);

  if (shapes == NULL)
    {
      shapes = split_tuple (span_of (tuple != NULL ? tuple->spelling : ""));
      g_hash_table_insert (reader->item_shapes, (gpointer) tuple, shapes);
    }
  return index < shapes->len ? g_array_index (shapes, Span, index) : span_of ("");
}
