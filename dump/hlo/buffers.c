/* A buffer assignment lists allocations, each with the values that lie in it:
 *
 *   allocation 3: size 128, preallocated-temp:
 *    value: <19 while.5{1} (phi) @0> (size=128,offset=0): f32[4,8]{1,0}
 *
 * The live ranges follow it, or in newer releases have a file of their own. They number the
 * instructions ("4:tanh.1"), and give each value's first and last ("while.5{1}:25-27").
 * A plan has one arena, so the allocations are laid end to end, in a region for each purpose. */
#include "dump/hlo/buffers.h"

#include "core/error.h"
#include "core/text.h"

#define ALLOCATION_PATTERN "^allocation \\d+: (?:0x\\w+, )?size (\\d{1,17})(.*):$"
#define VALUE_PATTERN                                                                              \
  "^value: <\\d+ %?([^ {]+) ?(\\{[\\d,]*\\})?[^>]*> \\(size=(\\d{1,17}),offset=(\\d{1,17})\\): "   \
  "(.+)$"
#define STEP_PATTERN "^(\\d{1,9}):%?(\\S+)$"
#define RANGE_PATTERN "^%?(\\S+\\}):(\\d{1,9})-(\\d{1,9})$"

typedef enum
{
  PURPOSE_TEMPORARY,
  PURPOSE_OUTPUT,
  PURPOSE_DONATED,
  PURPOSE_PARAMETER,
  PURPOSE_CONSTANT,
  PURPOSE_STACK, /* the scalars of a reducer and the like, which take no room in the plan */
} Purpose;

static const char *const region_names[PURPOSE_STACK] = {
  "temporaries", "outputs", "donated parameters", "parameters", "constants",
};

typedef enum
{
  SECTION_OTHER,
  SECTION_ALLOCATIONS,
  SECTION_STEPS,
  SECTION_RANGES,
} Section;

typedef struct
{
  Purpose purpose;
  gint64 start; /* in its region */
  gint64 bytes;
} Allocation;

typedef struct
{
  Allocation allocation;
  AnfPlannedOp op;
  const char *key; /* "while.5{1}" */
  AnfPlannedBuffer buffer;
} Value;

typedef struct
{
  guint first;
  guint last;
} Range;

typedef struct
{
  AnfMemoryPlan *plan;
  const char *path;
  guint line;
  Section section;
  GRegex *allocation_form, *value_form, *step_form, *range_form;
  GHashTable *nodes;  /* by name */
  GHashTable *ranges; /* by a value's key */
  GArray *values;
  Allocation allocation; /* the last */
  gboolean has_allocations;
  gboolean awaits_value;
  gint64 region_bytes[PURPOSE_STACK];
  gint64 value_bytes; /* of all, to keep sums from overflowing */
} Reader;

static void
reader_clear (Reader *reader)
{
  g_regex_unref (reader->allocation_form);
  g_regex_unref (reader->value_form);
  g_regex_unref (reader->step_form);
  g_regex_unref (reader->range_form);
  g_hash_table_unref (reader->nodes);
  g_hash_table_unref (reader->ranges);
  g_array_unref (reader->values);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Reader, reader_clear)

char *
anf_hlo_buffers_sibling (const char *path, const char *suffix)
{
  /* The extension keeps its case. */
  return g_strdup_printf ("%.*s%.*s%s", (int) (strlen (path) - strlen (ANF_HLO_BUFFERS_SUFFIX)),
                          path, (int) (strlen (suffix) - strlen (".txt")), suffix,
                          strrchr (path, '.'));
}

static void
warn (Reader *reader, const char *cause)
{
  g_ptr_array_add (reader->plan->warnings,
                   g_strdup_printf ("%s:%u: %s", reader->path, reader->line, cause));
}

/* The groups of @form, from 1, or NULL. */
static GStrv
match (const GRegex *form, const char *line)
{
  g_autoptr (GMatchInfo) found = NULL;

  return g_regex_match (form, line, 0, &found) ? g_match_info_fetch_all (found) : NULL;
}

static gint64
number (const char *digits)
{
  return g_ascii_strtoll (digits, NULL, 10);
}

static Purpose
find_purpose (const char *traits)
{
  gboolean is_output = strstr (traits, "maybe-live-out") != NULL;

  if (strstr (traits, ", parameter ") != NULL)
    return is_output ? PURPOSE_DONATED : PURPOSE_PARAMETER;
  if (strstr (traits, ", constant") != NULL)
    return PURPOSE_CONSTANT;
  if (strstr (traits, "thread-local") != NULL)
    return PURPOSE_STACK;
  return is_output ? PURPOSE_OUTPUT : PURPOSE_TEMPORARY;
}

static void
read_allocation (Reader *reader, const char *line)
{
  g_auto (GStrv) parts = match (reader->allocation_form, line);
  Allocation *allocation = &reader->allocation;

  *allocation = (Allocation){ PURPOSE_STACK };
  if (parts == NULL || number (parts[1]) > ANF_MAX_ARENA_BYTES - reader->plan->arena_bytes)
    {
      warn (reader, "this allocation is not understood, and is left out with its values");
      return;
    }
  reader->has_allocations = reader->awaits_value = TRUE;
  allocation->purpose = find_purpose (parts[2]);
  if (allocation->purpose == PURPOSE_STACK)
    return;
  allocation->start = reader->region_bytes[allocation->purpose];
  allocation->bytes = number (parts[1]);
  reader->region_bytes[allocation->purpose] += allocation->bytes;
  reader->plan->arena_bytes += allocation->bytes;
}

/* Of a value that is only a part of its instruction's: "{1} f32[4,8]". */
static const char *
describe_element (Reader *reader, const char *index, const char *shape)
{
  g_autofree char *text = NULL;

  if (*shape == '(')
    text = g_strdup_printf ("%s the tuple's pointers", index);
  else if (*index != '\0')
    text = g_strdup_printf ("%s %.*s", index, (int) strcspn (shape, "{"), shape);
  return text != NULL ? anf_memory_plan_op (reader->plan, text, NULL).name : NULL;
}

static AnfPlannedOp
find_op (Reader *reader, const char *name)
{
  return anf_memory_plan_op (reader->plan, name, g_hash_table_lookup (reader->nodes, name));
}

static gboolean
read_value (Reader *reader, const char *line)
{
  g_auto (GStrv) parts = match (reader->value_form, line);
  g_autofree char *key = NULL;
  Value value = { reader->allocation };

  reader->awaits_value = FALSE;
  if (parts == NULL || value.allocation.purpose == PURPOSE_STACK)
    return parts != NULL;
  value.buffer.bytes = number (parts[3]);
  value.buffer.offset = number (parts[4]);
  if (value.buffer.offset + value.buffer.bytes > value.allocation.bytes)
    {
      warn (reader, "this value lies outside its allocation, and is left out");
      return TRUE;
    }
  if (value.buffer.bytes > ANF_MAX_ARENA_BYTES - reader->value_bytes)
    return FALSE;
  reader->value_bytes += value.buffer.bytes;
  key = g_strconcat (parts[1], *parts[2] != '\0' ? parts[2] : "{}", NULL);
  value.key = anf_memory_plan_op (reader->plan, key, NULL).name;
  value.op = find_op (reader, parts[1]);
  if (*parts[2] != '\0')
    value.op.name = value.key;
  value.buffer.element = describe_element (reader, parts[2], parts[5]);
  if (value.buffer.bytes > 0)
    g_array_append_val (reader->values, value);
  return TRUE;
}

static gboolean
read_step (Reader *reader, const char *line)
{
  g_auto (GStrv) parts = match (reader->step_form, line);
  AnfPlannedOp op;

  if (parts == NULL || number (parts[1]) != reader->plan->steps->len)
    return FALSE;
  op = find_op (reader, parts[2]);
  g_array_append_val (reader->plan->steps, op);
  return TRUE;
}

static gboolean
read_range (Reader *reader, const char *line)
{
  g_auto (GStrv) parts = match (reader->range_form, line);

  if (parts == NULL || number (parts[2]) > number (parts[3]))
    return FALSE;
  g_hash_table_insert (
      reader->ranges, g_strdup (parts[1]),
      g_memdup2 (&(Range){ number (parts[2]), number (parts[3]) }, sizeof (Range)));
  return TRUE;
}

static void
read_line (Reader *reader, const char *line)
{
  if (g_str_equal (line, "BufferAssignment:"))
    reader->section = SECTION_ALLOCATIONS;
  else if (g_str_equal (line, "InstructionSequence:"))
    reader->section = SECTION_STEPS;
  else if (g_str_equal (line, "BufferLiveRange:"))
    reader->section = SECTION_RANGES;
  else if (g_str_has_prefix (line, "Total bytes used") || g_str_equal (line, "Used values:")
           || g_str_has_prefix (line, "HloLiveRange") || g_str_has_prefix (line, "Live ranges at"))
    reader->section = SECTION_OTHER;
  else if (reader->section == SECTION_ALLOCATIONS && g_str_has_prefix (line, "allocation "))
    read_allocation (reader, line);
  else if (reader->section == SECTION_ALLOCATIONS && !read_value (reader, line))
    warn (reader, "this value is not understood, and is left out");
  else if (reader->section == SECTION_RANGES && !read_range (reader, line))
    warn (reader, "this live range is not understood");
  else if (reader->section == SECTION_STEPS && !read_step (reader, line))
    {
      warn (reader, "this step is not understood, so it and those after it have no names");
      reader->section = SECTION_OTHER;
    }
}

static gboolean
read_file (Reader *reader, const char *path, GError **error)
{
  g_autofree char *text = anf_memory_plan_read_text (path, error);
  gboolean ends_in_line;

  if (text == NULL)
    return FALSE;
  reader->path = path;
  reader->line = 0;
  reader->section = SECTION_OTHER;
  /* A value's line ends in its shape, and may have lost only its newline. */
  ends_in_line = *text == '\0' || strchr ("\n}])", text[strlen (text) - 1]) == NULL;
  for (char *rest = text, *line; (line = strsep (&rest, "\n")) != NULL;)
    {
      reader->line++;
      if (*g_strstrip (line) != '\0')
        read_line (reader, line);
    }
  if (reader->section != SECTION_OTHER && (ends_in_line || reader->awaits_value))
    warn (reader, "the file is cut short, so values may be missing");
  reader->awaits_value = FALSE;
  return TRUE;
}

static void
add_regions (Reader *reader, gint64 *starts)
{
  gint64 offset = 0;

  for (Purpose purpose = 0; purpose < PURPOSE_STACK; purpose++)
    {
      AnfMemoryRegion region = { region_names[purpose], offset, reader->region_bytes[purpose] };

      starts[purpose] = offset;
      offset += region.bytes;
      if (region.bytes > 0)
        g_array_append_val (reader->plan->regions, region);
    }
}

/* Gives the values their places in the arena and their lives. One without a life is left with no
 * bytes. If none has any, each stands for its whole allocation. */
static void
place_values (Reader *reader)
{
  guint last_step = MAX (reader->plan->steps->len, 1) - 1, n_lifeless = 0;
  gint64 starts[PURPOSE_STACK];

  add_regions (reader, starts);
  for (guint i = 0; i < reader->values->len; i++)
    {
      Value *value = &g_array_index (reader->values, Value, i);
      AnfPlannedBuffer *buffer = &value->buffer;
      const Range *range = g_hash_table_lookup (reader->ranges, value->key);

      buffer->last = last_step;
      if (range != NULL)
        {
          /* What lives out ends one past the last step. */
          buffer->first = range->first;
          buffer->last = range->last == last_step + 1 ? MAX (last_step, range->first) : range->last;
        }
      else if (g_hash_table_size (reader->ranges) == 0)
        {
          buffer->offset = 0;
          buffer->bytes = value->allocation.bytes;
        }
      else if (value->allocation.purpose != PURPOSE_CONSTANT)
        {
          buffer->bytes = 0;
          n_lifeless++;
        }
      buffer->offset += starts[value->allocation.purpose] + value->allocation.start;
    }
  if (n_lifeless > 0)
    g_ptr_array_add (reader->plan->warnings,
                     g_strdup_printf ("%s: %u value%s left out, for lack of a live range",
                                      reader->path, n_lifeless, n_lifeless == 1 ? " is" : "s are"));
}

static gint
by_place_and_time (gconstpointer a, gconstpointer b)
{
  const AnfPlannedBuffer *first = &((const Value *) a)->buffer,
                         *second = &((const Value *) b)->buffer;

  if (first->offset != second->offset)
    return first->offset < second->offset ? -1 : 1;
  return (first->first > second->first) - (first->first < second->first);
}

static gint
by_first_step (gconstpointer a, gconstpointer b)
{
  const AnfPlannedBuffer *first = a, *second = b;

  return (first->first > second->first) - (first->first < second->first);
}

/* A loop's state, and the result of an op that works in place, are values of their own that take
 * over a place in the step that the one before leaves it. */
static void
add_buffers (Reader *reader)
{
  AnfMemoryPlan *plan = reader->plan;
  AnfPlannedBuffer *host = NULL;

  g_array_sort (reader->values, by_place_and_time);
  for (guint i = 0; i < reader->values->len; i++)
    {
      const Value *value = &g_array_index (reader->values, Value, i);

      if (value->buffer.bytes == 0)
        continue;
      if (host != NULL && host->offset == value->buffer.offset && value->buffer.first <= host->last)
        {
          host->last = MAX (host->last, value->buffer.last);
          host->bytes = MAX (host->bytes, value->buffer.bytes);
          g_array_append_val (host->ops, value->op);
        }
      else
        host = anf_memory_plan_buffer (plan, anf_memory_plan_add (plan, value->buffer, value->op));
    }
  g_array_sort (plan->buffers, by_first_step);
}

static GHashTable *
index_nodes (const AnfModule *module)
{
  g_autoptr (GPtrArray) all = module != NULL ? anf_module_list_nodes (module) : g_ptr_array_new ();
  GHashTable *nodes = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; i < all->len; i++)
    g_hash_table_insert (nodes, (gpointer) anf_node_local_id (all->pdata[i]), all->pdata[i]);
  return nodes;
}

static GRegex *
compile (const char *pattern)
{
  return g_regex_new (pattern, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
}

AnfMemoryPlan *
anf_hlo_buffers_read (const char *path, AnfModule *module, GError **error)
{
  g_autoptr (AnfMemoryPlan) plan = anf_memory_plan_new (path, module);
  g_autofree char *ranges_path = anf_hlo_buffers_sibling (path, ANF_HLO_RANGES_SUFFIX);
  g_autoptr (GError) failure = NULL;
  g_auto (Reader) reader = {
    plan,
    .allocation_form = compile (ALLOCATION_PATTERN),
    .value_form = compile (VALUE_PATTERN),
    .step_form = compile (STEP_PATTERN),
    .range_form = compile (RANGE_PATTERN),
    .nodes = index_nodes (module),
    .ranges = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free),
    .values = g_array_new (FALSE, FALSE, sizeof (Value)),
    .allocation = { PURPOSE_STACK },
  };

  if (!read_file (&reader, path, error))
    return NULL;
  if (!reader.has_allocations)
    return anf_fail_null (error, ANF_ERROR_INVALID, "%s lists no allocations; dump it again", path);
  if (g_hash_table_size (reader.ranges) == 0 && read_file (&reader, ranges_path, &failure)
      && g_hash_table_size (reader.ranges) == 0)
    g_set_error (&failure, ANF_ERROR, ANF_ERROR_INVALID, "%s has no live ranges", ranges_path);
  if (failure != NULL)
    g_ptr_array_add (plan->warnings,
                     g_strdup_printf ("%s, so each allocation counts as one buffer that is always "
                                      "alive",
                                      failure->message));
  place_values (&reader);
  add_buffers (&reader);
  return g_steal_pointer (&plan);
}
