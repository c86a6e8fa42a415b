/* The keys, in one table from which both the bindings and the shortcuts window are made. */
#include "viewer/gtk/window-private.h"

#define LEAST_COLUMN_LINES 19

typedef struct
{
  const char *group; /* where another begins; else NULL */
  const char *title;
  const char *keys;   /* alternatives, with '|' between them */
  const char *action; /* a detailed name; NULL if another widget has the keys */
} Shortcut;

static const Shortcut shortcuts[] = {
  { "Stages", "Next stage", "bracketright|Page_Down", "win.step-stage(1)" },
  { NULL, "Previous stage", "bracketleft|Page_Up", "win.step-stage(-1)" },
  { NULL, "Filter the stages", "<Control>k", "win.filter-stages" },
  { NULL, "Back", "<Alt>Left|BackSpace", "win.back" },
  { NULL, "Forward", "<Alt>Right", "win.forward" },

  { "Tabs", "Graph", "1", "win.tab::graph" },
  { NULL, "Diff", "2", "win.tab::diff" },
  { NULL, "Text", "3", "win.tab::text" },
  { NULL, "Memory", "4", "win.tab::memory" },
  { NULL, "Switch between graph and diff", "d", "win.toggle-diff" },

  { "Diff", "Next change", "n", "win.step-change(1)" },
  { NULL, "Previous change", "p", "win.step-change(-1)" },
  { NULL, "Side by side", "s", "win.side-by-side" },
  { NULL, "Changes only", "c", "win.changes-only" },
  { NULL, "Compare with another stage", "w", "win.choose-base" },

  { "Running", "Run this stage", "<Control>r", "win.run" },
  { NULL, "Bisect", "<Control>b", "win.bisect" },
  { NULL, "Find the first NaN", "<Control>n", "win.find-nan" },
  { NULL, "Cancel", "<Control>period", "win.stop" },
  { NULL, "Go to the verdict", "v", "win.show-verdict" },
  { NULL, "Hide the verdict", "<Shift>v", "win.hide-verdict" },

  { "Selection", "An input, or a user", "Up|Down" },
  { NULL, "A neighbour, caller or callee", "Left|Right" },
  { NULL, "Follow the call, or unfold", "Return" },
  { NULL, "Fold or unfold", "space" },
  { NULL, "Menu", "Menu|<Shift>F10", "win.selection-menu" },
  { NULL, "Cancel, unfocus or deselect", "Escape", "win.dismiss" },

  { "Search and Focus", "Search for nodes", "<Control>f|slash", "win.search" },
  { NULL, "Next match", "<Control>g", "win.step-match(1)" },
  { NULL, "Previous match", "<Control><Shift>g", "win.step-match(-1)" },
  { NULL, "Focus on the neighbourhood", "o", "win.focus::neighbors" },
  { NULL, "Focus on the producers", "i", "win.focus::producers" },
  { NULL, "Focus on the users", "u", "win.focus::users" },

  { "Drawing", "ANF style", "a", "win.anf-style" },
  { NULL, "Hide bookkeeping", "b", "win.hide-bookkeeping" },
  { NULL, "Unfold everything", "e", "win.fold::nothing" },
  { NULL, "Fold everything", "<Shift>e", "win.fold::everything" },
  { NULL, "Fold to a readable size", "r", "win.fold::to-fit" },
  { NULL, "Colour by time, bytes, error, platform, noise", "h", "win.cycle-coloring" },
  { NULL, "Minimap", "m", "win.minimap" },
  { NULL, "Legend", "l", "win.legend" },

  { "View", "Zoom in", "plus|equal", "win.zoom::in" },
  { NULL, "Zoom out", "minus", "win.zoom::out" },
  { NULL, "Actual size", "0", "win.zoom::actual" },
  { NULL, "Fit", "f", "win.zoom::fit" },
  { NULL, "Pan", "<Shift>Left|<Shift>Up" },
  { NULL, "Stages and graphs", "F9", "win.sidebar" },
  { NULL, "Inspector", "<Shift>F9", "win.inspector" },

  { "Text and Memory", "The text’s changes", "<Control>d" },
  { NULL, "Find in the text", "<Control>f" },
  { NULL, "From buffer to buffer", "Left|Right|Up|Down" },
  { NULL, "Go to the peak", "Home" },

  { "Files", "Open a folder", "<Control>o", "win.open::folder" },
  { NULL, "Open a file", "<Control><Shift>o", "win.open::file" },
  { NULL, "Export the drawing", "<Control>e", "win.export" },
  { NULL, "These shortcuts", "question", "win.shortcuts" },
  { NULL, "Close the window", "<Control>w", "window.close" },
  { NULL, "Quit", "<Control>q", "app.quit" },
  { NULL },
};

/* They act after the focused widget has had its turn, so an entry keeps its letters. */
void
anf_window_class_add_keys (GtkWidgetClass *widget_class)
{
  for (const Shortcut *row = shortcuts; row->title != NULL; row++)
    {
      g_autofree char *name = NULL;
      g_autoptr (GVariant) target = NULL;
      g_autoptr (GtkShortcut) shortcut = NULL;

      if (row->action == NULL || !g_action_parse_detailed_name (row->action, &name, &target, NULL))
        continue;
      shortcut = gtk_shortcut_new (gtk_shortcut_trigger_parse_string (row->keys),
                                   gtk_named_action_new (name));
      gtk_shortcut_set_arguments (shortcut, target);
      gtk_widget_class_add_shortcut (widget_class, shortcut);
    }
}

static GtkWidget *
create_label (const char *text, const char *css_class)
{
  return g_object_new (GTK_TYPE_LABEL, "label", text, "xalign", 0.0, "css-classes",
                       (const char *[]){ css_class, NULL }, NULL);
}

/* GtkShortcutsWindow has at most two columns to a page, which would hide half of the keys. */
void
anf_window_show_shortcuts (AnfWindow *self)
{
  g_autoptr (GtkBuilder) builder =
      gtk_builder_new_from_resource ("/org/anfora/Irview/shortcuts.ui");
  GtkWindow *window = GTK_WINDOW (gtk_builder_get_object (builder, "window"));
  GtkGrid *grid = NULL;
  int line = 0;

  for (const Shortcut *row = shortcuts; row->title != NULL; row++)
    {
      g_autofree char *keys = g_strdelimit (g_strdup (row->keys), "|", ' ');
      GtkWidget *label = gtk_shortcut_label_new (keys);

      if (grid == NULL || (row->group != NULL && line >= LEAST_COLUMN_LINES))
        {
          grid = g_object_new (GTK_TYPE_GRID, "row-spacing", 5, "column-spacing", 14, NULL);
          gtk_box_append (GTK_BOX (gtk_builder_get_object (builder, "columns")), GTK_WIDGET (grid));
          line = 0;
        }
      if (row->group != NULL)
        gtk_grid_attach (grid, create_label (row->group, "heading"), 0, line++, 2, 1);
      gtk_grid_attach (grid, create_label (row->title, "body"), 0, line, 1, 1);
      gtk_grid_attach (grid, label, 1, line++, 1, 1);
    }
  gtk_window_set_transient_for (window, GTK_WINDOW (self));
  gtk_window_present (window);
}
