#include "dump/dot/screen.h"

#include "core/error.h"
#include "ir/build.h"

/* Past these, cgraph runs out of stack, or takes quadratic time or memory. */
#define MOST_DEPTH 100
#define MOST_STRING_BYTES (1 << 20)
#define MOST_STRING_PIECES 1000
#define MOST_CHAINED_ARROWS 2000
#define MOST_IMPLIED_EDGES 1000000
#define MOST_ATTRIBUTES 256

/* cgraph quotes a bare word in its messages, which overflow at 1 KB. */
#define LONGEST_BARE_WORD 200

/* A string that starts with this goes on with one of the letters below. */
#define MARK "\x01"
#define SHIELDED "s" /* then the string itself */
#define HELD "h"     /* then its place among the labels */

/* A symbol is its own character. */
enum
{
  TOKEN_NAME = 256,
  TOKEN_ARROW,
  TOKEN_KEYWORD,
  TOKEN_SUBGRAPH,
  TOKEN_SUBGRAPH_NAME,
};

/* What is in one pair of braces. In "{a b} -> c, d", the tails and the heads are both 2. */
typedef struct
{
  const char *name;
  guint64 n_nodes; /* at most */
  guint64 n_tails;
  guint64 n_heads;
  guint n_arrows; /* in the statement so far */
} Group;

typedef struct
{
  AnfScreened *out;
  AnfModule *module;
  GError *error;
  const char *next;
  const char *end;
  guint line;

  int previous;  /* the kind of the last token */
  GString *name; /* the last one, as cgraph will give it */
  guint n_pieces;
  gboolean is_in_attributes;
  guint depth;
  Group groups[MOST_DEPTH + 1];
  guint64 n_implied_edges;
  GHashTable *attributes;
  GHashTable *subgraph_sizes;
  GHashTable *label_places;

  /* The end of the last whole statement in the text for cgraph. */
  gsize whole_length;
  guint whole_depth;
} Screener;

G_GNUC_PRINTF (2, 3)
static void
refuse (Screener *self, const char *format, ...)
{
  g_autofree char *cause = NULL;
  va_list args;

  va_start (args, format);
  cause = g_strdup_vprintf (format, args);
  va_end (args);
  if (self->error == NULL)
    g_set_error (&self->error, ANF_ERROR, ANF_ERROR_UNSUPPORTED, "%s:%u: %s", self->module->path,
                 self->line, cause);
}

static void
mark_whole (Screener *self)
{
  self->whole_length = self->out->text->len;
  self->whole_depth = self->depth;
}

/* Leaves out the text before @stop, except for its line breaks. */
static void
drop_until (Screener *self, const char *stop)
{
  for (; self->next < stop; self->next++)
    if (*self->next == '\n')
      {
        g_string_append_c (self->out->text, '\n');
        self->line++;
      }
}

static void
skip_blanks (Screener *self)
{
  for (const char *c = self->next;; c = self->next)
    if (*c == '#' || (c[0] == '/' && c[1] == '/'))
      self->next += strcspn (c, "\n");
    else if (c[0] == '/' && c[1] == '*')
      {
        const char *close = memmem (c + 2, self->end - c - 2, "*/", 2);

        drop_until (self, close != NULL ? close + 2 : self->end);
      }
    else if (g_ascii_isspace (*c))
      {
        if (*c == '\n' && self->previous == TOKEN_NAME && !self->is_in_attributes
            && self->depth > 0)
          mark_whole (self);
        drop_until (self, c + 1);
      }
    else
      return;
}

static void
begin_operand (Screener *self)
{
  Group *group = &self->groups[self->depth];

  if (self->previous == ',')
    return;
  group->n_tails = self->previous == TOKEN_ARROW ? group->n_heads : 0;
  group->n_arrows = self->previous == TOKEN_ARROW ? group->n_arrows + 1 : 0;
  group->n_heads = 0;
  if (group->n_arrows > MOST_CHAINED_ARROWS)
    refuse (self, "this statement chains more than %d arrows; split it", MOST_CHAINED_ARROWS);
}

static void
add_to_operand (Screener *self, guint64 n_nodes)
{
  Group *group = &self->groups[self->depth];

  group->n_heads += n_nodes;
  group->n_nodes += n_nodes;
  self->n_implied_edges += MAX (group->n_tails * n_nodes, 1) - 1;
  if (self->n_implied_edges > MOST_IMPLIED_EDGES)
    refuse (self, "the arrows between groups of nodes stand for more than the limit of %d edges",
            MOST_IMPLIED_EDGES);
}

static char *
keep_name (Screener *self)
{
  return g_string_chunk_insert_const (self->out->strings, self->name->str);
}

static int
note_name (Screener *self)
{
  if (self->is_in_attributes || self->previous == '=' || self->previous == ':'
      || self->previous == '+')
    return TOKEN_NAME;
  if (!g_hash_table_contains (self->out->lines, self->name->str))
    g_hash_table_insert (self->out->lines,
                         g_string_chunk_insert (self->out->strings, self->name->str),
                         GUINT_TO_POINTER (self->line));
  if (self->previous == TOKEN_SUBGRAPH)
    return TOKEN_SUBGRAPH_NAME;
  begin_operand (self);
  add_to_operand (self, 1);
  return TOKEN_NAME;
}

static gboolean
is_word_byte (char byte)
{
  return g_ascii_isalnum (byte) || byte == '_' || byte == '.' || (guchar) byte >= 0x80;
}

static gboolean
sees_keyword (const Screener *self, const char *keyword)
{
  return (*self->next | 0x20) == *keyword
         && g_ascii_strncasecmp (self->next, keyword, strlen (keyword)) == 0
         && !is_word_byte (self->next[strlen (keyword)]);
}

static void
check_string_length (Screener *self)
{
  if (self->name->len > MOST_STRING_BYTES)
    refuse (self, "this string is longer than the limit of %d bytes", MOST_STRING_BYTES);
}

static int
pass_word (Screener *self)
{
  gboolean is_subgraph = sees_keyword (self, "subgraph");
  gboolean is_keyword =
      sees_keyword (self, "node") || sees_keyword (self, "edge") || sees_keyword (self, "graph");
  const char *start = self->next++;

  while (is_word_byte (*self->next))
    self->next++;
  g_string_append_len (g_string_truncate (self->name, 0), start, self->next - start);
  check_string_length (self);
  g_string_append_c (self->out->text, ' ');
  if (self->name->len > LONGEST_BARE_WORD)
    g_string_append_printf (self->out->text, "\"%s\"", self->name->str);
  else
    g_string_append_len (self->out->text, start, self->next - start);
  if (is_subgraph)
    begin_operand (self);
  return is_subgraph ? TOKEN_SUBGRAPH : is_keyword ? TOKEN_KEYWORD : note_name (self);
}

static int
pass_string (Screener *self)
{
  const char *start = self->next + 1, *c = start;
  gboolean is_piece = self->previous == '+';
  const char *shield = !is_piece && (*c == '%' || *c == *MARK) ? MARK SHIELDED : "";
  int kind;

  self->n_pieces = is_piece ? self->n_pieces + 1 : 1;
  if (self->n_pieces > MOST_STRING_PIECES)
    refuse (self, "this string is joined from more than %d pieces", MOST_STRING_PIECES);
  if (!is_piece)
    g_string_assign (self->name, shield);
  for (; c < self->end && *c != '"'; c++)
    if (c[0] == '\\' && c[1] == '\n')
      c++;
    else if (c[0] == '\\' && (c[1] == '"' || c[1] == '\\'))
      g_string_append (self->name, *++c == '"' ? "\"" : "\\\\");
    else
      g_string_append_c (self->name, *c);
  check_string_length (self);
  kind = note_name (self);
  for (; self->next < c; self->next++)
    self->line += *self->next == '\n';
  if (c == self->end)
    return '"';
  g_string_append (g_string_append_c (self->out->text, '"'), shield);
  g_string_append_len (self->out->text, start, ++self->next - start);
  return kind;
}

/* Takes a label out of the text. @close is its last delimiter, or NULL if the file ends first. */
static int
hold_label (Screener *self, const char *close)
{
  GPtrArray *labels = self->out->labels;
  gpointer label, place;
  int kind;

  if (close == NULL)
    {
      drop_until (self, self->end);
      return '"';
    }
  g_string_append_len (g_string_truncate (self->name, 0), self->next + 1, close - self->next - 1);
  label = keep_name (self);
  if (!g_hash_table_lookup_extended (self->label_places, label, NULL, &place))
    {
      place = GUINT_TO_POINTER (labels->len);
      g_hash_table_insert (self->label_places, label, place);
      g_ptr_array_add (labels, label);
    }
  g_string_printf (self->name, MARK HELD "%u", GPOINTER_TO_UINT (place));
  g_string_append_printf (self->out->text, "\"%s\"", self->name->str);
  kind = note_name (self);
  drop_until (self, close + 1);
  return kind;
}

static const char *
find_html_close (const Screener *self)
{
  static const char table_end[] = "</table>>";
  const char *c = self->next;

  if (self->out->is_mindspore)
    {
      c = memmem (c, self->end - c, table_end, strlen (table_end));
      return c != NULL ? c + strlen (table_end) - 1 : NULL;
    }
  for (gsize depth = 0; c < self->end; c++)
    if (*c == '<')
      depth++;
    else if (*c == '>' && --depth == 0)
      return c;
  return NULL;
}

static const char *
find_unescaped_close (const Screener *self)
{
  const char *c = self->next;

  do
    c = memchr (c + 1, '"', self->end - c - 1);
  while (c != NULL && strchr (",;]\n", c[1 + strspn (c + 1, " \t")]) == NULL);
  return c;
}

static void
open_group (Screener *self)
{
  const char *name = self->previous == TOKEN_SUBGRAPH_NAME ? keep_name (self) : NULL;

  if (self->previous != TOKEN_SUBGRAPH && name == NULL)
    begin_operand (self);
  if (self->depth == MOST_DEPTH)
    refuse (self, "subgraphs nest deeper than the limit of %d", MOST_DEPTH);
  else
    self->groups[++self->depth] =
        (Group){ name, GPOINTER_TO_UINT (g_hash_table_lookup (self->subgraph_sizes, name)) };
}

static void
close_group (Screener *self)
{
  const Group *group = &self->groups[self->depth--];
  guint n_nodes = MIN (group->n_nodes, g_hash_table_size (self->out->lines));

  if (group->name != NULL)
    g_hash_table_insert (self->subgraph_sizes, (gpointer) group->name, GUINT_TO_POINTER (n_nodes));
  add_to_operand (self, n_nodes);
}

static int
pass_symbol (Screener *self)
{
  char symbol = *self->next++;

  g_string_append_c (self->out->text, symbol);
  if (symbol == '-' && (*self->next == '>' || *self->next == '-'))
    {
      g_string_append_c (self->out->text, *self->next++);
      return TOKEN_ARROW;
    }
  if (symbol == '{')
    open_group (self);
  else if (symbol == '}' && self->depth > 0)
    close_group (self);
  else if (symbol == '[' || symbol == ']')
    self->is_in_attributes = symbol == '[';
  else if (symbol == '=' && g_hash_table_add (self->attributes, keep_name (self))
           && g_hash_table_size (self->attributes) > MOST_ATTRIBUTES)
    refuse (self, "the file has more than the limit of %d names of attributes", MOST_ATTRIBUTES);
  if (strchr ("{}];", symbol) != NULL && !self->is_in_attributes)
    mark_whole (self);
  return (guchar) symbol;
}

static int
pass_token (Screener *self)
{
  const char *c = self->next;

  if (*c == '<')
    return hold_label (self, find_html_close (self));
  if (*c == '"' && self->out->is_mindspore && self->previous == '='
      && g_str_equal (self->name->str, "label"))
    return hold_label (self, find_unescaped_close (self));
  if (*c == '"')
    return pass_string (self);
  if (is_word_byte (*c) || (*c == '-' && is_word_byte (c[1])))
    return pass_word (self);
  return pass_symbol (self);
}

/* Up to the brace that closes it, or else to the end of the text. */
static void
pass_graph (Screener *self)
{
  if (sees_keyword (self, "strict"))
    {
      pass_word (self);
      skip_blanks (self);
    }
  if (sees_keyword (self, "graph"))
    refuse (self, "this graph is undirected, so no node is the input of another; "
                  "write 'digraph', and '->' for '--'");
  do
    {
      self->previous = pass_token (self);
      skip_blanks (self);
    }
  while (self->error == NULL && self->next < self->end
         && (self->depth > 0 || self->previous != '}'));
}

static gboolean
sees_graph (const Screener *self)
{
  return sees_keyword (self, "digraph") || sees_keyword (self, "strict")
         || sees_keyword (self, "graph");
}

static void
pass_file (Screener *self)
{
  skip_blanks (self);
  while (self->error == NULL && sees_graph (self))
    pass_graph (self);
  if (self->whole_length == 0)
    refuse (self, "expected 'digraph {', which opens a Graphviz file%s",
            self->next == self->end ? ", but the file ends" : "");
  if (self->error != NULL)
    return;
  if (self->next < self->end)
    anf_module_warn (self->module, self->line,
                     "what follows the graph is not one, and is left out");
  else if (self->depth > 0 || self->previous != '}')
    {
      self->module->is_torn = TRUE;
      anf_module_warn (self->module, self->line,
                       "the file ends inside a graph; is it cut short? This is what there is");
    }
  g_string_truncate (self->out->text, self->whole_length);
  for (guint i = 0; i < self->whole_depth; i++)
    g_string_append_c (self->out->text, '}');
}

/* With '\n' for each line break, and no further than the first NUL. A backslash continues its line
 * even if blanks follow it. */
static GString *
normalize (const char *text, gsize length)
{
  GString *plain = g_string_sized_new (length);

  for (;;)
    {
      gsize n_bytes = strcspn (text, "\r\\");

      g_string_append_len (plain, text, n_bytes);
      text += n_bytes;
      if (*text == '\0')
        return plain;
      if (*text == '\\')
        {
          const char *after = text + 1 + strspn (text + 1, " \t");

          /* Two are an escaped one. */
          n_bytes = text[1] == '\\' ? 2 : 1;
          g_string_append_len (plain, text, n_bytes);
          text = *after == '\n' ? after : text + n_bytes;
        }
      else if (*++text != '\n')
        g_string_append_c (plain, '\n');
    }
}

AnfScreened *
anf_screen_dot (const char *text, gsize length, AnfModule *module, GError **error)
{
  g_autoptr (AnfScreened) screened = g_new0 (AnfScreened, 1);
  g_autoptr (GString) plain = normalize (text, length);
  g_autoptr (GString) name = g_string_new (NULL);
  g_autoptr (GHashTable) attributes = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) subgraph_sizes = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) label_places = g_hash_table_new (NULL, NULL);
  Screener screener = { .out = screened,
                        .module = module,
                        .next = plain->str,
                        .end = plain->str + plain->len,
                        .line = 1,
                        .name = name,
                        .attributes = attributes,
                        .subgraph_sizes = subgraph_sizes,
                        .label_places = label_places };

  screened->text = g_string_sized_new (length + length / 4);
  screened->strings = g_string_chunk_new (1 << 16);
  screened->labels = g_ptr_array_new ();
  screened->lines = g_hash_table_new (g_str_hash, g_str_equal);
  screened->is_mindspore = g_regex_match_simple (
      "(\\s|//.*+)*+digraph mindspore {\\s*compound=true\\s+subgraph cluster_", plain->str,
      G_REGEX_RAW | G_REGEX_ANCHORED, 0);
  pass_file (&screener);
  if (screener.error != NULL)
    {
      g_propagate_error (error, screener.error);
      return NULL;
    }
  if (strlen (text) < length)
    anf_module_warn (module, screener.line, "the file is read no further than this NUL byte");
  return g_steal_pointer (&screened);
}

void
anf_screened_free (AnfScreened *screened)
{
  g_string_free (screened->text, TRUE);
  g_string_chunk_free (screened->strings);
  g_ptr_array_unref (screened->labels);
  g_hash_table_unref (screened->lines);
  g_free (screened);
}

const char *
anf_screened_restore (const AnfScreened *screened, const char *string, gboolean *is_html)
{
  gboolean is_marked = string[0] == *MARK && string[1] != '\0';
  guint64 place =
      is_marked && string[1] == *HELD ? g_ascii_strtoull (string + 2, NULL, 10) : G_MAXUINT;

  if (is_html != NULL)
    *is_html = place < screened->labels->len;
  return place < screened->labels->len ? screened->labels->pdata[place]
         : is_marked                   ? string + 2
                                       : string;
}

guint
anf_screened_line (const AnfScreened *screened, const char *name)
{
  return GPOINTER_TO_UINT (g_hash_table_lookup (screened->lines, name));
}
