#include "viewer/gtk/desktop.h"

#include <adwaita.h>

gboolean
anf_desktop_is_dark (void)
{
  return adw_style_manager_get_dark (adw_style_manager_get_default ());
}

const AnfPalette *
anf_palette_of_desktop (void)
{
  return anf_palette_get (anf_desktop_is_dark ());
}

void
anf_desktop_watch_style (GCallback changed, gpointer object)
{
  g_signal_connect_object (adw_style_manager_get_default (), "notify::dark", changed, object,
                           G_CONNECT_SWAPPED);
}
