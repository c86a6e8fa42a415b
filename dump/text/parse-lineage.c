/* Events and remarks in .ir text. */
#include "dump/text/parser.h"

/* For a name that is likely to be @guess, which may be NULL. */
static const char *
scan_likely_name (AnfParser *parser, const char *what, const char *guess)
{
  AnfToken name = anf_scanner_name_token (&parser->scanner, what);

  return guess != NULL && strncmp (guess, name.text, name.length) == 0 && guess[name.length] == '\0'
             ? guess
             : anf_parser_intern (parser, name);
}

/* Appends to the scratch list. */
static void
scan_id_list (AnfParser *parser)
{
  anf_scanner_expect (&parser->scanner, '(');
  for (guint n_read = 0; anf_scanner_more_items (&parser->scanner, n_read, ')'); n_read++)
    g_ptr_array_add (parser->list, anf_parser_scan_id (parser)->text);
}

/* "stage:rule(%1, %2)". The ids go to the scratch list. */
static void
scan_cause (AnfParser *parser, const char **stage, const char **rule)
{
  *stage = parser->stage = scan_likely_name (parser, "a stage's name", parser->stage);
  anf_scanner_expect (&parser->scanner, ':');
  *rule = parser->rule = scan_likely_name (parser, "a rule's name", parser->rule);
  g_ptr_array_set_size (parser->list, 0);
  scan_id_list (parser);
}

AnfEvent *
anf_parser_scan_event (AnfParser *parser, const AnfNode *made)
{
  const char *word = anf_scanner_word (&parser->scanner, "a kind of event"), *stage, *rule;
  AnfEventKind kind = ANF_EVENT_CREATED;
  AnfEvent *event;
  guint n_old;

  if (!anf_event_kind_from_name (word, &kind))
    anf_scanner_fail (&parser->scanner, "unknown kind of event '%s'", word);
  scan_cause (parser, &stage, &rule);
  n_old = parser->list->len;
  if (made != NULL)
    g_ptr_array_add (parser->list, (gpointer) made->id);
  else if (anf_scanner_accept_keyword (&parser->scanner, "to"))
    scan_id_list (parser);

  event = anf_event_new (kind, stage, rule, n_old, parser->list->len - n_old);
  for (guint i = 0; i < parser->list->len; i++)
    event->old_ids[i] = parser->list->pdata[i];
  return event;
}

void
anf_parser_scan_listed_event (AnfParser *parser)
{
  AnfEvent *event = anf_parser_scan_event (parser, NULL);

  if (anf_scanner_ok (&parser->scanner))
    g_ptr_array_add (parser->module->events, event);
  else
    anf_event_unref (event);
}

void
anf_parser_scan_remark (AnfParser *parser)
{
  AnfRemark remark;

  scan_cause (parser, &remark.stage, &remark.rule);
  if (parser->list->len != 1)
    {
      anf_scanner_fail (&parser->scanner, "a remark is about one node");
      return;
    }
  remark.node_id = parser->list->pdata[0];
  remark.text = anf_parser_scan_string (parser, "the remark's text");
  if (anf_scanner_ok (&parser->scanner))
    g_array_append_val (parser->module->remarks, remark);
}
