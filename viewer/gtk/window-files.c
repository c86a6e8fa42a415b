/* Getting dumps into the window, and pictures out of it. */
#include "viewer/gtk/window-private.h"

#include "core/file.h"
#include "core/text.h"
#include "viewer/gtk/desktop.h"
#include "viewer/gtk/recents.h"
#include "viewer/scene/export.h"

static const char *const extensions[] = {
  [ANF_PICTURE_PNG] = ".png", [ANF_PICTURE_SVG] = ".svg", [ANF_PICTURE_PDF] = ".pdf"
};

typedef void (*PathFunc) (AnfWindow *self, const char *path);

static void
use_file (AnfWindow *self, GFile *file, PathFunc use)
{
  if (file != NULL && g_file_peek_path (file) != NULL)
    use (self, g_file_peek_path (file));
  else if (file != NULL)
    anf_window_tell (self, "Only local files can be used; mount it first");
}

static void
on_response (GtkFileChooser *chooser, int response, gpointer use)
{
  AnfWindow *self = ANF_WINDOW (gtk_native_dialog_get_transient_for (GTK_NATIVE_DIALOG (chooser)));
  g_autoptr (GFile) file =
      response == GTK_RESPONSE_ACCEPT ? gtk_file_chooser_get_file (chooser) : NULL;

  g_clear_object (&self->dialog);
  use_file (self, file, (PathFunc) use);
}

/* @name is what to save as, or NULL. */
static void
ask_for_path (AnfWindow *self, const char *title, GtkFileChooserAction action, const char *name,
              PathFunc use)
{
  g_autoptr (GFile) dump =
      g_file_new_for_path (self->watcher != NULL ? anf_watcher_get_path (self->watcher) : "ir");
  g_autoptr (GFile) folder = g_file_get_parent (dump);

  if (self->dialog != NULL)
    return;
  self->dialog = GTK_NATIVE_DIALOG (
      gtk_file_chooser_native_new (title, GTK_WINDOW (self), action, NULL, NULL));
  if (folder != NULL && g_file_query_exists (folder, NULL))
    gtk_file_chooser_set_current_folder (GTK_FILE_CHOOSER (self->dialog), folder, NULL);
  if (name != NULL)
    gtk_file_chooser_set_current_name (GTK_FILE_CHOOSER (self->dialog), name);
  g_signal_connect (self->dialog, "response", G_CALLBACK (on_response), (gpointer) use);
  gtk_native_dialog_set_modal (self->dialog, TRUE);
  gtk_native_dialog_show (self->dialog);
}

static GtkFileChooserAction
chooser_action (GVariant *kind)
{
  return g_str_equal (g_variant_get_string (kind, NULL), "folder")
             ? GTK_FILE_CHOOSER_ACTION_SELECT_FOLDER
             : GTK_FILE_CHOOSER_ACTION_OPEN;
}

static void
open_dump (GSimpleAction *action, GVariant *kind, gpointer self)
{
  ask_for_path (self, "Open a Dump", chooser_action (kind), NULL, anf_window_open);
}

static void
compare (GSimpleAction *action, GVariant *kind, gpointer self)
{
  ask_for_path (self, "Compare With a Dump", chooser_action (kind), NULL, anf_window_compare_with);
}

static void
stop_comparing (GSimpleAction *action, GVariant *parameter, gpointer self)
{
  anf_window_compare_with (self, NULL);
}

static void
open_recent (GSimpleAction *action, GVariant *path, gpointer self)
{
  g_autofree char *copy = g_variant_dup_bytestring (path, NULL);

  anf_window_open (self, copy);
}

void
anf_window_update_recents (AnfWindow *self)
{
  g_auto (GStrv) paths = anf_recents_list ();

  g_menu_remove_all (self->recents);
  for (char **path = paths; *path != NULL; path++)
    {
      g_autofree char *printable = anf_text_printable (*path);
      g_autoptr (GString) label = g_string_new (printable);
      g_autoptr (GMenuItem) item = NULL;

      /* A lone underscore would mark a mnemonic. */
      g_string_replace (label, "_", "__", 0);
      item = g_menu_item_new (label->str, NULL);
      g_menu_item_set_action_and_target_value (item, "win.open-recent",
                                               g_variant_new_bytestring (*path));
      g_menu_append_item (self->recents, item);
    }
}

/* Two are compared, the first being the base. */
static gboolean
on_drop (AnfWindow *self, const GValue *value)
{
  const GSList *files = g_value_get_boxed (value);

  if (files == NULL)
    return FALSE;
  use_file (self, files->next != NULL ? files->next->data : files->data, anf_window_open);
  use_file (self, files->next != NULL ? files->data : NULL, anf_window_compare_with);
  return TRUE;
}

typedef struct
{
  AnfPage *page;
  const AnfPalette *palette;
  AnfPictureFormat format;
  char *path;
} Export;

static void
export_free (gpointer data)
{
  Export *export = data;

  anf_page_unref (export->page);
  g_free (export->path);
  g_free (export);
}

static void
export_in_thread (GTask *task, gpointer source, gpointer data, GCancellable *cancellable)
{
  const Export *export = data;
  GError *error = NULL;
  g_autoptr (GString) contents = anf_scene_export_sides (
      export->page->base_scene, export->page->scene, export->format, export->palette, &error);

  if (contents != NULL && anf_file_write (export->path, contents->str, contents->len, &error))
    g_task_return_boolean (task, TRUE);
  else
    g_task_return_error (task, error);
}

static void
on_exported (GObject *window, GAsyncResult *result, gpointer application)
{
  const Export *export = g_task_get_task_data (G_TASK (result));
  double scale =
      anf_scene_export_sides_scale (export->page->base_scene, export->page->scene, export->format);
  g_autofree char *name = g_path_get_basename (export->path);
  g_autoptr (GError) error = NULL;

  if (!g_task_propagate_boolean (G_TASK (result), &error))
    anf_window_tell (ANF_WINDOW (window), "%s", error->message);
  else if (scale < 1)
    anf_window_tell (ANF_WINDOW (window), "Exported %s, scaled to %.3g%% to fit", name,
                     100 * scale);
  else
    anf_window_tell (ANF_WINDOW (window), "Exported %s", name);
  g_application_release (application);
}

/* Quitting waits for it. */
static void
export_to (AnfWindow *self, const char *path)
{
  AnfPage *page = anf_session_get_page (self->session);
  Export export = { .palette = anf_palette_of_desktop () };
  g_autoptr (GTask) task = NULL;

  while (export.format < G_N_ELEMENTS (extensions)
         && !anf_file_has_extension (path, extensions[export.format]))
    export.format++;
  if (page == NULL || export.format == G_N_ELEMENTS (extensions))
    {
      anf_window_tell (self, page == NULL
                                 ? "There is no drawing to export"
                                 : "Not exported: the name must end in .png, .svg or .pdf");
      return;
    }
  export.page = anf_page_ref (page);
  export.path = g_strdup (path);
  g_application_hold (g_application_get_default ());
  task = g_task_new (self, NULL, on_exported, g_application_get_default ());
  g_task_set_task_data (task, g_memdup2 (&export, sizeof export), export_free);
  g_task_run_in_thread (task, export_in_thread);
}

static void
export_drawing (GSimpleAction *action, GVariant *parameter, gpointer data)
{
  AnfWindow *self = data;
  g_autofree char *stage =
      anf_text_printable (anf_session_get_page (self->session)->reading->place.snapshot->stage);
  g_autofree char *name = g_strconcat (stage, extensions[ANF_PICTURE_SVG], NULL);

  ask_for_path (self, "Export as PNG, SVG or PDF", GTK_FILE_CHOOSER_ACTION_SAVE, name, export_to);
}

void
anf_window_add_file_actions (AnfWindow *self)
{
  static const GActionEntry entries[] = {
    { "open", open_dump, "s" },   { "open-recent", open_recent, "ay" },
    { "compare", compare, "s" },  { "stop-comparing", stop_comparing },
    { "export", export_drawing },
  };
  GtkDropTarget *target = gtk_drop_target_new (GDK_TYPE_FILE_LIST, GDK_ACTION_COPY);

  g_action_map_add_action_entries (G_ACTION_MAP (self), entries, G_N_ELEMENTS (entries), self);
  g_signal_connect_swapped (target, "drop", G_CALLBACK (on_drop), self);
  gtk_event_controller_set_propagation_phase (GTK_EVENT_CONTROLLER (target), GTK_PHASE_CAPTURE);
  gtk_widget_add_controller (GTK_WIDGET (self), GTK_EVENT_CONTROLLER (target));
}
