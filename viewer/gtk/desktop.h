/* The desktop's light or dark style. */
#pragma once

#include "viewer/scene/palette.h"

#include <glib-object.h>

gboolean anf_desktop_is_dark (void);
const AnfPalette *anf_palette_of_desktop (void);

/* Calls @changed with @object whenever the style changes, for as long as @object lives. */
void anf_desktop_watch_style (GCallback changed, gpointer object);
