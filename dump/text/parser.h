/* What the parts of the .ir parser share. parse.c reads files and graphs, parse-node.c their nodes,
 * and parse-lineage.c events and remarks. */
#pragma once

#include "dump/text/scanner.h"
#include "ir/build.h"

typedef struct
{
  AnfScanner scanner;
  AnfModule *module;
  gboolean consumes;
  AnfLexicon *ids;       /* -> its node, or else the entry itself once it has been checked */
  GHashTable *undefined; /* a graph that has been used but not defined -> its AnfFirstUse */
  GPtrArray *defined;    /* graphs, in the order of the text */
  GPtrArray *list;       /* scratch */
  AnfNode *unfinished;   /* a node that the text may have ended in the middle of */

  /* What nodes share. */
  AnfLexicon *primitives; /* by name */
  AnfLexicon *types;      /* by their text */
  AnfLexicon *attrs;      /* likewise */
  AnfLexicon *sources;    /* lists, by the pointers in them */
  const char *stage;      /* of the event before */
  const char *rule;
  guint n_statements;
  gint64 filled_bytes; /* of values that are given as one number */
} AnfParser;

typedef struct
{
  const char *token;
  guint line;
} AnfFirstUse;

/* A graph may be used before it is defined. */
AnfGraph *anf_parser_scan_graph_name (AnfParser *parser);

/* @made is the node whose origin this is, or NULL if the text lists the new nodes. */
AnfEvent *anf_parser_scan_event (AnfParser *parser, const AnfNode *made);

void anf_parser_scan_listed_event (AnfParser *parser);
void anf_parser_scan_remark (AnfParser *parser);

void anf_parser_scan_node (AnfParser *parser, AnfGraph *graph, AnfNodeKind kind);

static inline const char *
anf_parser_intern (AnfParser *parser, AnfToken token)
{
  return anf_module_intern_slice (parser->module, token.text, token.length);
}

static inline const char *
anf_parser_scan_name (AnfParser *parser, const char *what)
{
  return anf_parser_intern (parser, anf_scanner_name_token (&parser->scanner, what));
}

static inline const char *
anf_parser_scan_string (AnfParser *parser, const char *what)
{
  return anf_parser_intern (parser, anf_scanner_string_token (&parser->scanner, what));
}

/* NULL unless a node has been defined as @id. */
static inline AnfNode *
anf_parser_node_of (const AnfEntry *id)
{
  return id->value != id ? id->value : NULL;
}

static inline AnfEntry *
anf_parser_scan_id (AnfParser *parser)
{
  AnfToken word;
  AnfEntry *id;

  anf_scanner_expect (&parser->scanner, '%');
  word = anf_scanner_word_token (&parser->scanner, "an id");
  id = anf_lexicon_enter (parser->ids, word.text, word.length);
  if (id->value != NULL)
    return id;
  if (!g_str_is_ascii (id->text) && !g_utf8_validate (id->text, -1, NULL))
    anf_scanner_fail (&parser->scanner, "this id is not UTF-8; save the file as UTF-8");
  anf_module_reserve_id (parser->module, id->text);
  id->value = id;
  return id;
}
