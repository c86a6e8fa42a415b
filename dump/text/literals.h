/* The parts of .ir text that name no node: types, attributes and tensors. */
#pragma once

#include "dump/text/scanner.h"

/* Each may return NULL, or something unfinished, once the scanner has failed. */
AnfType *anf_scan_type (AnfScanner *scanner);
double anf_scan_real (AnfScanner *scanner);
AnfAttrs *anf_scan_attrs (AnfScanner *scanner);
AnfTensor *anf_scan_tensor (AnfScanner *scanner, const AnfTensorType *type);

/* All of @text, which may be empty. The caller frees @attrs, also on failure. */
gboolean anf_attrs_parse (const char *text, AnfAttrs **attrs, GError **error);
