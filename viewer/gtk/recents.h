/* The dumps that were opened last, kept in the user's state folder. */
#pragma once

#include <glib.h>

/* Absolute paths that still exist, the latest first. */
GStrv anf_recents_list (void);

/* Failing to remember is not worth a message. */
void anf_recents_add (const char *path);
