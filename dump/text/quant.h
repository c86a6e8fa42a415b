/* The clauses of .ir text that say what the quantiser decided about a node. */
#pragma once

#include "dump/text/scanner.h"
#include "ir/quant.h"

/* Reads one such clause of @node, a CNode, or returns FALSE if none comes next. */
gboolean anf_scan_quant_clause (AnfScanner *scanner, AnfNode *node);

/* Appends all that @node has, each after @separator. */
void anf_text_append_quant (const AnfNode *node, const char *separator, GString *out);

/* "out", "in1", "in2" */
void anf_text_append_port (guint port, GString *out);
