#include "viewer/gtk/base-chooser.h"

#include "core/text.h"
#include "viewer/gtk/scrolling.h"

struct _AnfBaseChooser
{
  AdwBin parent;
  GtkMenuButton *button;
  GtkLabel *label;
  GtkEditable *entry;
  GtkListView *list;
  GListStore *shown;

  AnfSession *session;
  GPtrArray *names;   /* of GtkStringObject */
  GHashTable *places; /* an item of @names -> AnfPlace, from when the list was opened */
};

G_DEFINE_FINAL_TYPE (AnfBaseChooser, anf_base_chooser, ADW_TYPE_BIN)

static void
place_free (gpointer place)
{
  anf_place_clear (place);
  g_free (place);
}

static char *
name_place (AnfBaseChooser *self, AnfPlace place)
{
  return anf_text_printable (place.dump == anf_session_get_place (self->session).dump
                                 ? place.snapshot->file
                                 : place.snapshot->path);
}

static void
add_choice (AnfBaseChooser *self, const char *name, AnfPlace place)
{
  GtkStringObject *item = gtk_string_object_new (name);

  place = anf_place_copy (place);
  g_ptr_array_add (self->names, item);
  g_hash_table_insert (self->places, item, g_memdup2 (&place, sizeof place));
}

static void
add_stages (AnfBaseChooser *self, AnfDump *dump)
{
  for (guint row = 0; dump != NULL && row < dump->snapshots->len; row++)
    {
      AnfPlace place = { dump, anf_dump_snapshot (dump, row) };
      g_autofree char *name = name_place (self, place);

      add_choice (self, name, place);
    }
}

static void
filter (AnfBaseChooser *self)
{
  g_autoptr (GPtrArray) shown = g_ptr_array_new ();
  const char *wanted = gtk_editable_get_text (self->entry);

  for (guint i = 0; i < self->names->len; i++)
    if (strcasestr (gtk_string_object_get_string (self->names->pdata[i]), wanted) != NULL)
      g_ptr_array_add (shown, self->names->pdata[i]);
  anf_list_store_splice (self->shown, 0, g_list_model_get_n_items (G_LIST_MODEL (self->shown)),
                         shown->pdata, shown->len);
}

static void
on_opened (AnfBaseChooser *self)
{
  AnfDump *other = anf_session_get_other_dump (self->session);

  g_ptr_array_set_size (self->names, 0);
  g_hash_table_remove_all (self->places);
  add_choice (self, other != NULL ? "The same stage of the other dump" : "The stage before",
              (AnfPlace){ 0 });
  add_stages (self, other);
  add_stages (self, anf_session_get_place (self->session).dump);
  gtk_editable_set_text (self->entry, "");
  filter (self);
}

static void
on_chosen (AnfBaseChooser *self, guint position)
{
  g_autoptr (GObject) item = g_list_model_get_item (G_LIST_MODEL (self->shown), position);

  if (item == NULL)
    return;
  anf_session_choose_base (self->session, *(AnfPlace *) g_hash_table_lookup (self->places, item));
  gtk_menu_button_popdown (self->button);
}

static void
on_entered (AnfBaseChooser *self)
{
  on_chosen (self, 0);
}

static void
update_label (AnfBaseChooser *self)
{
  AnfPlace base = anf_session_get_base (self->session);
  g_autofree char *name =
      base.snapshot != NULL ? name_place (self, base) : g_strdup ("nothing yet");

  gtk_label_set_text (self->label, name);
}

void
anf_base_chooser_set_session (AnfBaseChooser *self, AnfSession *session)
{
  self->session = g_object_ref (session);
  g_signal_connect_object (session, "page-changed", G_CALLBACK (update_label), self,
                           G_CONNECT_SWAPPED);
}

void
anf_base_chooser_open (AnfBaseChooser *self)
{
  gtk_menu_button_popup (self->button);
}

static void
anf_base_chooser_dispose (GObject *object)
{
  AnfBaseChooser *self = ANF_BASE_CHOOSER (object);

  if (self->session != NULL)
    g_signal_handlers_disconnect_by_data (self->session, self);
  G_OBJECT_CLASS (anf_base_chooser_parent_class)->dispose (object);
  g_clear_pointer (&self->places, g_hash_table_unref);
  g_clear_pointer (&self->names, g_ptr_array_unref);
  g_clear_object (&self->session);
}

static void
anf_base_chooser_class_init (AnfBaseChooserClass *class)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (class);

  G_OBJECT_CLASS (class)->dispose = anf_base_chooser_dispose;
  g_type_ensure (GTK_TYPE_STRING_OBJECT);
  gtk_widget_class_set_template_from_resource (widget_class, "/org/anfora/Irview/base-chooser.ui");
  gtk_widget_class_bind_template_child (widget_class, AnfBaseChooser, button);
  gtk_widget_class_bind_template_child (widget_class, AnfBaseChooser, label);
  gtk_widget_class_bind_template_child (widget_class, AnfBaseChooser, entry);
  gtk_widget_class_bind_template_child (widget_class, AnfBaseChooser, list);
  gtk_widget_class_bind_template_child (widget_class, AnfBaseChooser, shown);
  gtk_widget_class_bind_template_callback (widget_class, on_opened);
  gtk_widget_class_bind_template_callback (widget_class, filter);
  gtk_widget_class_bind_template_callback (widget_class, on_chosen);
  gtk_widget_class_bind_template_callback (widget_class, on_entered);
  gtk_widget_class_bind_template_callback (widget_class, gtk_menu_button_popdown);
}

static void
anf_base_chooser_init (AnfBaseChooser *self)
{
  self->names = g_ptr_array_new_with_free_func (g_object_unref);
  self->places = g_hash_table_new_full (NULL, NULL, NULL, place_free);
  gtk_widget_init_template (GTK_WIDGET (self));
  anf_list_view_measure_early (self->list);
}
