/* GtkSourceView, with our language files and the window's light or dark colours. */
#pragma once

#include <gtksourceview/gtksource.h>

/* Call it before any of GtkSourceView's types is used. */
void anf_syntax_init (void);

/* A buffer for text that is only read. */
GtkSourceBuffer *anf_syntax_new_buffer (void);
