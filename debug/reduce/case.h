/* A small dump that shows a fault. Its first snapshot is also a pass test, as in tests/passes/. */
#pragma once

#include "dump/folder.h"

#define ANF_CASE_TEST_FILE "00_parse_0000.ir"

typedef struct
{
  AnfModule *before;
  AnfModule *after; /* NULL if the first shows the fault by itself */
  const char *pass; /* that the test runs, or NULL */
  gint place;       /* of @after */
} AnfCase;

void anf_case_clear (AnfCase *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (AnfCase, anf_case_clear)

/* Without the Returns. */
guint anf_case_count_nodes (const AnfCase *self);

/* @folder exists. */
gboolean anf_case_write (const AnfCase *self, const char *folder, GError **error);

/* For a folder that holds nothing but cases. */
void anf_case_empty_folder (const char *folder);
