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
    }
}

/* Widgets may not be hidden while they are being given their sizes. */
void
anf_window_fit_sides (AnfWindow *self)
{
  if (self->narrowing == 0)
    self->narrowing = g_idle_add_once (fit, self);
}
