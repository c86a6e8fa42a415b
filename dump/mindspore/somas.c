/* A table file has sections under titles like "All Tensors:". Their rows are split by tabs, and
 * numbers wear marks: #602112S is a size and &512 an offset. Columns differ between releases, so
 * they are found by their headings. */
#include "dump/mindspore/somas.h"

#include "core/error.h"
#include "core/text.h"
#include "ir/foreign.h"

#define DIGITS "0123456789"
#define TOTAL "Total Memory Size after reused:"
#define WAY_OUT                                                                                    \
  "give its folder, or the somas_tensor_offset or somas_allocate_info file of its graph"

typedef enum
{
  COLUMN_SIZE,
  COLUMN_OFFSET,
  COLUMN_FIRST,
  COLUMN_LAST,
  COLUMN_TYPE,
  COLUMN_OP,
  COLUMN_LIFELONG, /* the only one that may be missing */
  N_COLUMNS,
} Column;

static const char *const headings[N_COLUMNS][4] = {
  [COLUMN_SIZE] = { "aligned_size", "size", "align_size" },
  [COLUMN_OFFSET] = { "offset", "start_offset" },
  [COLUMN_FIRST] = { "life_start", "lifetime_start" },
  [COLUMN_LAST] = { "life_end", "lifetime_end" },
  [COLUMN_TYPE] = { "type" },
  [COLUMN_OP] = { "source node name", "src_node" },
  [COLUMN_LIFELONG] = { "lifelong" },
};

typedef enum
{
  SECTION_OTHER,
  SECTION_TENSORS,
  SECTION_NODES,
} Section;

typedef struct
{
  AnfMemoryPlan *plan;
  guint line;
  guint total_line; /* that states the arena's size, or 0 */
  Section section;
  gint columns[N_COLUMNS]; /* where each is in a row, or -1 */
  guint n_columns;         /* 0 until the tensors' headings are read */
  gboolean is_whole;       /* nothing of the tensors' section can be missing */
  gint64 total_bytes;      /* of all tensors */
  GHashTable *nodes;       /* by full name and by its last part; NULL where several have it */
  GHashTable *shared; /* from an offset to the index of the last buffer there that tensors share */
  GArray *endless;    /* the indexes of the buffers that live to the last step */
} Reader;

gboolean
anf_somas_is_table (const char *name, const char *head)
{
  return (strstr (name, "somas_") != NULL && strstr (name, "somas_input_graph") == NULL)
         || g_str_has_prefix (head, "All Parameters:") || g_str_has_prefix (head, "mem_id:");
}

gboolean
anf_somas_is_final (const char *name)
{
  return strstr (name, "somas_allocate_info") != NULL
         || strstr (name, "somas_tensor_offset") != NULL;
}

char *
anf_somas_graph_id (const char *name)
{
  const char *mark = strrchr (name, '_');

  return mark != NULL ? g_strndup (mark + 1, strspn (mark + 1, DIGITS)) : g_strdup ("");
}

static void
warn_at (Reader *reader, guint line, const char *cause)
{
  g_ptr_array_add (reader->plan->warnings,
                   g_strdup_printf ("%s:%u: %s", reader->plan->path, line, cause));
}

static void
warn (Reader *reader, const char *cause)
{
  warn_at (reader, reader->line, cause);
}

static void
add_name (GHashTable *nodes, const char *name, AnfNode *node)
{
  g_hash_table_insert (nodes, (gpointer) name, g_hash_table_contains (nodes, name) ? NULL : node);
}

/* Release 1 leaves the scope out of the names in its tables. */
static GHashTable *
index_nodes (const AnfModule *module)
{
  g_autoptr (GPtrArray) all = module != NULL ? anf_module_list_nodes (module) : g_ptr_array_new ();
  GHashTable *nodes = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; i < all->len; i++)
    {
      AnfNode *node = all->pdata[i];
      const char *name = node->full_name;

      if (name == NULL || node->kind != ANF_NODE_CNODE)
        continue;
      add_name (nodes, name, node);
      if (strrchr (name, '/') != NULL)
        add_name (nodes, strrchr (name, '/') + 1, node);
    }
  return nodes;
}

static AnfPlannedOp
find_op (Reader *reader, const char *name)
{
  return anf_memory_plan_op (reader->plan, name, g_hash_table_lookup (reader->nodes, name));
}

/* An editor or a terminal may have turned the tabs into spaces. The last of @most cells then keeps
 * its own, as an op's name may have some. */
static GStrv
split_row (const char *line, guint most)
{
  g_autoptr (GStrvBuilder) cells = NULL;

  if (strchr (line, '\t') != NULL)
    return g_strsplit (line, "\t", -1);
  cells = g_strv_builder_new ();
  for (guint i = 1; *(line += strspn (line, " ")) != '\0'; i++)
    {
      g_autofree char *cell = g_strndup (line, strcspn (line, i < most ? " " : ""));

      g_strv_builder_add (cells, cell);
      line += strlen (cell);
    }
  return g_strv_builder_end (cells);
}

/* Returns FALSE if they are not those of a table of tensors. */
static gboolean
read_headings (Reader *reader, const char *line)
{
  /* Headings end in colons, but for the last two of a mem_id table, which are single words. */
  const char *unmarked = strrchr (line, ':') + 1;
  g_autofree char *marked = g_strdup (line);
  g_auto (GStrv) words = NULL;
  guint n_columns = 0;

  g_strdelimit (marked + (unmarked - line), " ", ':');
  words = g_strsplit_set (marked, ":\t", -1);
  memset (reader->columns, -1, sizeof reader->columns);
  for (char **word = words; *word != NULL; word++)
    {
      if (*g_strstrip (*word) == '\0')
        continue;
      for (Column column = 0; column < N_COLUMNS; column++)
        if (g_strv_contains (headings[column], *word))
          reader->columns[column] = (gint) n_columns;
      n_columns++;
    }
  for (Column column = 0; column < COLUMN_LIFELONG; column++)
    if (reader->columns[column] < 0)
      return FALSE;
  reader->n_columns = n_columns;
  return TRUE;
}

static gboolean
parse_number (const char *cell, guint64 most, gint64 *number)
{
  const char *digits = cell + (*cell == '#' || *cell == '&');
  gsize n_digits = strspn (digits, DIGITS);

  if (n_digits == 0 || digits[n_digits + (digits[n_digits] == 'S')] != '\0'
      || g_ascii_strtoull (digits, NULL, 10) > most)
    return FALSE;
  *number = g_ascii_strtoll (digits, NULL, 10);
  return TRUE;
}

/* A view, or the result of an op that works in place, is a tensor of its own at the same offset. */
static guint
add_shared (Reader *reader, AnfPlannedBuffer tensor, AnfPlannedOp op)
{
  AnfMemoryPlan *plan = reader->plan;
  gpointer found;
  guint index;

  if (g_hash_table_lookup_extended (reader->shared, &tensor.offset, NULL, &found))
    {
      AnfPlannedBuffer *host = anf_memory_plan_buffer (plan, GPOINTER_TO_UINT (found));

      if (tensor.first <= host->last && host->first <= tensor.last)
        {
          host->first = MIN (host->first, tensor.first);
          host->last = MAX (host->last, tensor.last);
          host->bytes = MAX (host->bytes, tensor.bytes);
          g_array_append_val (host->ops, op);
          return GPOINTER_TO_UINT (found);
        }
    }
  index = anf_memory_plan_add (plan, tensor, op);
  g_hash_table_insert (reader->shared, g_memdup2 (&tensor.offset, sizeof tensor.offset),
                       GUINT_TO_POINTER (index));
  return index;
}

static gboolean
read_tensor (Reader *reader, const char *line)
{
  g_auto (GStrv) cells = split_row (line, reader->n_columns);
  const gint *at = reader->columns;
  const char *type, *lifelong;
  AnfPlannedBuffer tensor = { 0 };
  AnfPlannedOp op;
  gboolean always;
  gint64 first, last;
  guint index;

  if (g_strv_length (cells) != reader->n_columns
      || !parse_number (cells[at[COLUMN_SIZE]], ANF_MAX_ARENA_BYTES - reader->total_bytes,
                        &tensor.bytes)
      || !parse_number (cells[at[COLUMN_OFFSET]], ANF_MAX_ARENA_BYTES, &tensor.offset)
      || !parse_number (cells[at[COLUMN_FIRST]], G_MAXINT, &first)
      || !parse_number (cells[at[COLUMN_LAST]], G_MAXINT, &last) || last < first)
    return FALSE;
  /* The graph's inputs and outputs are listed, but take no room in the arena. */
  if (tensor.bytes == 0)
    return TRUE;

  type = cells[at[COLUMN_TYPE]];
  lifelong = at[COLUMN_LIFELONG] >= 0 ? cells[at[COLUMN_LIFELONG]] : "";
  always = g_str_equal (lifelong, "1") || g_str_has_suffix (lifelong, "All");
  tensor.kind = g_str_equal (type, "Workspace") ? ANF_BUFFER_WORKSPACE : ANF_BUFFER_VALUE;
  tensor.first = always || g_str_has_suffix (lifelong, "Start") ? 0 : first;
  tensor.last = last;
  op = find_op (reader, cells[at[COLUMN_OP]]);
  index = g_str_equal (type, "Union") || g_str_has_prefix (type, "RefNode")
              ? add_shared (reader, tensor, op)
              : anf_memory_plan_add (reader->plan, tensor, op);
  if (always || g_str_has_suffix (lifelong, "End"))
    g_array_append_val (reader->endless, index);
  reader->total_bytes += tensor.bytes;
  return TRUE;
}

/* Leaves the name in "Conv2D-op185  0  inputs[…", where no tab ends it. */
static gboolean
cut_after_name (char *rest)
{
  char *end = strstr (rest, " inputs[");

  if (end == NULL)
    return FALSE;
  *end = '\0';
  end = strrchr (g_strchomp (rest), ' ');
  if (end == NULL)
    return FALSE;
  *end = '\0';
  g_strchomp (rest);
  return TRUE;
}

/* "$3  Conv2D-op185  0  inputs[…" */
static gboolean
read_step (Reader *reader, const char *line)
{
  g_auto (GStrv) cells = split_row (line, 2);
  AnfPlannedOp op;
  gint64 step;

  if (*line != '$' || cells[1] == NULL || (cells[2] == NULL && !cut_after_name (cells[1]))
      || !parse_number (cells[0] + 1, G_MAXINT, &step) || step != reader->plan->steps->len)
    return FALSE;
  op = find_op (reader, cells[1]);
  g_array_append_val (reader->plan->steps, op);
  return TRUE;
}

static void
read_line (Reader *reader, const char *line)
{
  if (g_str_has_prefix (line, TOTAL))
    {
      if (parse_number (line + strlen (TOTAL), ANF_MAX_ARENA_BYTES, &reader->plan->arena_bytes))
        reader->total_line = reader->line;
      else
        warn (reader,
              "the total size is not understood, so the end of the last tensor stands for it");
    }
  else if (g_str_has_prefix (line, "All "))
    {
      reader->is_whole |= reader->section == SECTION_TENSORS;
      reader->section = g_str_equal (line, "All Nodes:") ? SECTION_NODES : SECTION_OTHER;
    }
  else if (strchr (line, ':') != NULL && reader->n_columns == 0 && read_headings (reader, line))
    reader->section = SECTION_TENSORS;
  else if (reader->section == SECTION_TENSORS && !read_tensor (reader, line))
    warn (reader, "this tensor is not understood, and is left out");
  else if (reader->section == SECTION_NODES && !read_step (reader, line))
    {
      warn (reader, "this step is not understood, so it and those after it have no names");
      reader->section = SECTION_OTHER;
    }
}

static void
finish_plan (Reader *reader)
{
  AnfMemoryPlan *plan = reader->plan;
  guint last_step = MAX (plan->steps->len, 1) - 1;
  gint64 stated_bytes = plan->arena_bytes;

  for (guint i = 0; i < plan->buffers->len; i++)
    {
      const AnfPlannedBuffer *buffer = anf_memory_plan_buffer (plan, i);

      plan->arena_bytes = MAX (plan->arena_bytes, buffer->offset + buffer->bytes);
      last_step = MAX (last_step, buffer->last);
    }
  if (reader->total_line > 0 && plan->arena_bytes > stated_bytes)
    warn_at (reader, reader->total_line,
             "a tensor ends beyond this total, so its end stands for the arena's size");
  for (guint i = 0; i < reader->endless->len; i++)
    anf_memory_plan_buffer (plan, g_array_index (reader->endless, guint, i))->last = last_step;
}

/* Before the solver has run, tensors that are alive together all lie at offset 0. */
static gboolean
lacks_offsets (const AnfMemoryPlan *plan)
{
  for (guint i = 0; i < plan->buffers->len; i++)
    if (anf_memory_plan_buffer (plan, i)->offset > 0)
      return FALSE;
  return anf_memory_plan_find_peak (plan).bytes > plan->arena_bytes;
}

AnfMemoryPlan *
anf_somas_read (const char *path, AnfModule *module, GError **error)
{
  g_autoptr (AnfMemoryPlan) plan = anf_memory_plan_new (path, module);
  g_autoptr (GHashTable) nodes = index_nodes (module);
  g_autoptr (GHashTable) shared = g_hash_table_new_full (g_int64_hash, g_int64_equal, g_free, NULL);
  g_autoptr (GArray) endless = g_array_new (FALSE, FALSE, sizeof (guint));
  Reader reader = { plan, .nodes = nodes, .shared = shared, .endless = endless };
  g_autofree char *text = anf_memory_plan_read_text (path, error);

  if (text == NULL)
    return NULL;
  /* In this kind of table, no title follows the tensors. */
  reader.is_whole = g_str_has_prefix (text, "mem_id:") && g_str_has_suffix (text, "\n");
  for (char *rest = text, *line; (line = strsep (&rest, "\n")) != NULL;)
    {
      reader.line++;
      if (*g_strchomp (line) != '\0')
        read_line (&reader, line);
    }
  if (reader.n_columns == 0)
    return anf_fail_null (error, ANF_ERROR_INVALID, "%s has no table of tensors; " WAY_OUT, path);
  if (!reader.is_whole)
    warn (&reader, "the file is cut short, so tensors may be missing");
  finish_plan (&reader);
  if (lacks_offsets (plan))
    return anf_fail_null (error, ANF_ERROR_INVALID,
                          "%s was written before its tensors had offsets; " WAY_OUT, path);
  return g_steal_pointer (&plan);
}
