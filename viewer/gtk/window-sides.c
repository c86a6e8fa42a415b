/* The side panes make way for the centre as the window gets narrow, and return as it widens. In
 * between, the user may show or hide them. */
#include "viewer/gtk/window-private.h"

/* Each width is above the least that the window can have with that pane, or it could never be
 * dragged below it. */
static const struct
{
  const char *setting;
  int least_width;
} sides[ANF_N_SIDES] = { { "inspector", 1200 }, { "sidebar", 900 } };

static GtkPaned *
get_divider (AnfWindow *self)
{
  return GTK_PANED (gtk_widget_get_parent (self->sidebar));
}

static void
fit (gpointer data)
{
  AnfWindow *self = data;

  self->narrowing = 0;
  for (guint i = 0; i < ANF_N_SIDES; i++)
    {
      gboolean is_too_narrow = gtk_widget_get_width (data) < sides[i].least_width;
      gboolean is_shown = anf_window_get_setting (self, sides[i].setting);

      if (is_too_narrow == self->is_too_narrow[i])
        continue;
      self->is_too_narrow[i] = is_too_narrow;
      if (is_too_narrow || self->has_collapsed[i])
        g_action_group_change_action_state (data, sides[i].setting,
                                            g_variant_new_boolean (!is_too_narrow));
      self->has_collapsed[i] = is_too_narrow && is_shown;
      if (self->sidebar_width > 0)
        gtk_paned_set_position (get_divider (self), self->sidebar_width);
    }
}

/* Widgets may not be hidden while they are being given their sizes. So for one frame the sidebar
 * may be squeezed, and is then given back its width. */
void
anf_window_fit_sides (AnfWindow *self)
{
  if (self->narrowing != 0)
    return;
  self->sidebar_width = gtk_paned_get_position (get_divider (self));
  self->narrowing = g_idle_add_once (fit, self);
}
