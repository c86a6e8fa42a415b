#include "viewer/gtk/listing-view.h"

#include "core/text.h"
#include "viewer/gtk/scroll-hold.h"
#include "viewer/gtk/syntax.h"

#define WIDENING_PAUSE_MS 400
#define LOWEST_ROW 11 /* pixels */
#define N_SPARE_ROWS 3

struct _AnfListingView
{
  GtkSourceView parent;
  GtkTextBuffer *buffer;
  GtkSourceGutterRenderer *numbers;
  GtkSourceSearchContext *search;

  AnfListing *listing;
  GArray *rows; /* one for each line of the buffer */
  int n_digits;
  const AnfNode *marked;
  AnfRange marked_lines;
  gboolean is_updating; /* the cursor moves, but not by the user's hand */

  /* GTK takes long to measure and highlight a page. So a new listing shows only the rows in sight,
   * and gets the rest of its page once the user has stopped stepping. */
  GArray *page;
  AnfRange excerpt; /* of @page's rows */
  guint widening;

  AnfScrollHold hold;
};

G_DEFINE_FINAL_TYPE (AnfListingView, anf_listing_view, GTK_SOURCE_TYPE_VIEW)

static guint node_picked_signal;

static const AnfPageRow *
row_at (AnfListingView *self, guint i)
{
  return self->listing != NULL && i < self->rows->len ? &g_array_index (self->rows, AnfPageRow, i)
                                                      : NULL;
}

/* NULL unless row @i is a line. */
static const AnfLine *
line_at (AnfListingView *self, guint i)
{
  const AnfPageRow *row = row_at (self, i);

  return row != NULL && row->kind == ANF_PAGE_ROW_LINE
             ? anf_listing_line (self->listing, row->lines.start)
             : NULL;
}

static gboolean
is_marked (AnfListingView *self, guint i)
{
  return line_at (self, i) != NULL && row_at (self, i)->lines.start >= self->marked_lines.start
         && row_at (self, i)->lines.end <= self->marked_lines.end;
}

static guint
find_row (AnfListingView *self, guint line)
{
  guint i = 0;

  while (i + 1 < self->rows->len && row_at (self, i)->lines.end <= line)
    i++;
  return i;
}

static guint
cursor_row (AnfListingView *self)
{
  GtkTextIter cursor;

  gtk_text_buffer_get_iter_at_mark (self->buffer, &cursor,
                                    gtk_text_buffer_get_insert (self->buffer));
  return gtk_text_iter_get_line (&cursor);
}

/* @y counts from the top of the view. */
static guint
row_at_y (AnfListingView *self, int y)
{
  GtkTextIter iter;

  gtk_text_view_window_to_buffer_coords (GTK_TEXT_VIEW (self), GTK_TEXT_WINDOW_WIDGET, 0, y, NULL,
                                         &y);
  gtk_text_view_get_line_at_y (GTK_TEXT_VIEW (self), &iter, y, NULL);
  return gtk_text_iter_get_line (&iter);
}

/* How far down the view @line is; if it is out of sight, where to put it. */
static gboolean
locate (AnfListingView *self, guint line, int *y)
{
  int height = gtk_widget_get_height (GTK_WIDGET (self));
  guint row = find_row (self, line);

  *y = self->rows->len > 0 && row_at (self, row)->kind == ANF_PAGE_ROW_LINE
           ? anf_scroll_hold_y_of_row (&self->hold, row)
           : -1;
  if (*y >= 0 && *y < height - 20
      && (anf_scroll_hold_is_active (&self->hold) || row_at_y (self, *y + 1) == row))
    return TRUE;
  *y = MAX (height, 600) / 3;
  return FALSE;
}

static void
scroll_to (AnfListingView *self, guint line, int y)
{
  anf_scroll_hold_scroll_to (&self->hold, find_row (self, line), y);
}

static void
place_cursor (AnfListingView *self, guint line)
{
  GtkTextIter iter;

  gtk_text_buffer_get_iter_at_line (self->buffer, &iter, find_row (self, line));
  self->is_updating = TRUE;
  gtk_text_buffer_place_cursor (self->buffer, &iter);
  self->is_updating = FALSE;
}

static void
emphasize (AnfListingView *self, guint row, const AnfLine *line)
{
  gboolean is_added = line->change == ANF_CHANGE_ADDED;

  for (guint i = line->words.start; i < line->words.end; i++)
    {
      AnfRange bytes = g_array_index (self->listing->words, AnfRange, i);
      GtkTextIter start, end;

      gtk_text_buffer_get_iter_at_line_index (self->buffer, &start, row, bytes.start);
      gtk_text_buffer_get_iter_at_line_index (self->buffer, &end, row, bytes.end);
      gtk_text_buffer_apply_tag_by_name (self->buffer, is_added ? "added-word" : "removed-word",
                                         &start, &end);
    }
}

static void
append_row (AnfListingView *self, const AnfPageRow *row, GString *text)
{
  static const char *const endings[] = {
    [ANF_PAGE_ROW_FOLD] = " unchanged",
    [ANF_PAGE_ROW_ABOVE] = " above",
    [ANF_PAGE_ROW_BELOW] = " below",
  };
  guint n_lines = row->lines.end - row->lines.start;

  if (row->kind == ANF_PAGE_ROW_LINE)
    g_string_append (text, anf_listing_line (self->listing, row->lines.start)->text);
  else
    g_string_append_printf (text, "⋯ %u line%s%s", n_lines, anf_plural (n_lines),
                            endings[row->kind]);
}

/* Puts these of the rows, with no line break at either end, in place of what is from @start to
 * @end. */
static void
write_rows (AnfListingView *self, AnfRange rows, GtkTextIter *start, GtkTextIter *end)
{
  g_autoptr (GString) text = g_string_new (NULL);

  for (guint i = rows.start; self->listing != NULL && i < rows.end; i++)
    append_row (self, row_at (self, i), g_string_append (text, i > rows.start ? "\n" : ""));
  self->is_updating = TRUE;
  gtk_text_buffer_delete (self->buffer, start, end);
  gtk_text_buffer_insert (self->buffer, start, text->str, (int) text->len);
  self->is_updating = FALSE;
  for (guint i = rows.start; i < rows.end; i++)
    if (line_at (self, i) != NULL)
      emphasize (self, i, line_at (self, i));
}

/* The row that is now at @rows' start stands for them all. */
static void
expand_row (AnfListingView *self, AnfRange rows)
{
  GtkTextIter start, end;

  if (rows.start == rows.end)
    return;
  gtk_text_buffer_get_iter_at_line (self->buffer, &start, (int) rows.start);
  end = start;
  gtk_text_iter_forward_to_line_end (&end);
  write_rows (self, rows, &start, &end);
}

static void
widen (gpointer data)
{
  AnfListingView *self = data;
  int y;
  gboolean sees_mark = self->marked_lines.end > 0 && locate (self, self->marked_lines.start, &y);
  guint row = sees_mark ? find_row (self, self->marked_lines.start) : MAX (row_at_y (self, 0), 1);

  self->widening = 0;
  anf_scroll_hold_keep (&self->hold, row);
  g_array_unref (self->rows);
  self->rows = g_steal_pointer (&self->page);
  expand_row (self, (AnfRange){ 0, self->excerpt.start });
  expand_row (self, (AnfRange){ self->excerpt.end, self->rows->len });
}

/* Keeps the rows that are in sight when @line is @y down the view. */
static void
narrow (AnfListingView *self, guint line, int y)
{
  guint row = find_row (self, line), n_above = MAX (y, 0) / LOWEST_ROW + N_SPARE_ROWS;
  guint n_rows =
      MAX (gtk_widget_get_height (GTK_WIDGET (self)), 3 * y) / LOWEST_ROW + 2 * N_SPARE_ROWS;
  GArray *rows;

  /* At the end of the text, the view fills up from above. */
  self->excerpt.end = MIN (row - MIN (row, n_above) + n_rows, self->rows->len);
  self->excerpt.start = self->excerpt.end - MIN (self->excerpt.end, n_rows);
  if (self->rows->len <= 2 * n_rows || gtk_widget_get_height (GTK_WIDGET (self)) == 0)
    return;
  rows = g_array_new (FALSE, FALSE, sizeof (AnfPageRow));
  if (self->excerpt.start > 0)
    g_array_append_vals (
        rows,
        &(AnfPageRow){ ANF_PAGE_ROW_ABOVE, { 0, row_at (self, self->excerpt.start)->lines.start } },
        1);
  g_array_append_vals (rows, row_at (self, self->excerpt.start),
                       self->excerpt.end - self->excerpt.start);
  if (self->excerpt.end < self->rows->len)
    g_array_append_vals (rows,
                         &(AnfPageRow){ ANF_PAGE_ROW_BELOW,
                                        { row_at (self, self->excerpt.end)->lines.start,
                                          self->listing->lines->len } },
                         1);
  self->page = g_steal_pointer (&self->rows);
  self->rows = rows;
  self->widening = g_timeout_add_once (WIDENING_PAUSE_MS, widen, self);
}

static void
forget_page (AnfListingView *self)
{
  g_clear_handle_id (&self->widening, g_source_remove);
  g_clear_pointer (&self->page, g_array_unref);
}

/* Fills the buffer with the page around @line, which gets the cursor and goes @y down the view. */
static void
fill (AnfListingView *self, guint line, int y, gboolean starts_narrow)
{
  GtkTextIter start, end;

  forget_page (self);
  g_array_unref (self->rows);
  self->rows = self->listing != NULL ? anf_listing_page (self->listing, line)
                                     : g_array_new (FALSE, FALSE, sizeof (AnfPageRow));
  if (starts_narrow)
    narrow (self, line, y);
  gtk_text_buffer_get_bounds (self->buffer, &start, &end);
  write_rows (self, (AnfRange){ 0, self->rows->len }, &start, &end);
  place_cursor (self, line);
  scroll_to (self, line, y);
}

static void
show_page (AnfListingView *self, guint line, int y)
{
  fill (self, line, y, FALSE);
}

static void
go_to (AnfListingView *self, AnfRange lines)
{
  int y;
  gboolean is_in_sight = locate (self, lines.start, &y);

  if (anf_listing_unfold (self->listing, lines)
      || row_at (self, find_row (self, lines.start))->kind != ANF_PAGE_ROW_LINE)
    show_page (self, lines.start, y);
  else if (!is_in_sight)
    scroll_to (self, lines.start, y);
  place_cursor (self, lines.start);
}

static void
set_marked (AnfListingView *self, const AnfNode *node)
{
  self->marked = node;
  self->marked_lines =
      self->listing != NULL ? anf_listing_find (self->listing, node) : (AnfRange){ 0 };
}

void
anf_listing_view_mark (AnfListingView *self, const AnfNode *node, gboolean goes_there)
{
  if (node == self->marked)
    return;
  set_marked (self, node);
  if (goes_there && self->marked_lines.end > 0)
    go_to (self, self->marked_lines);
  gtk_widget_queue_draw (GTK_WIDGET (self));
  gtk_widget_queue_draw (GTK_WIDGET (self->numbers));
}

static void
size_gutter (AnfListingView *self)
{
  guint greatest = 0;
  g_autoptr (PangoLayout) layout = gtk_widget_create_pango_layout (GTK_WIDGET (self), "0000000000");
  int width;

  for (guint i = 0; self->listing != NULL && i < self->listing->lines->len; i++)
    greatest = MAX (greatest, anf_listing_line (self->listing, i)->number);
  self->n_digits = g_snprintf (NULL, 0, "%u", MAX (greatest, 999));
  pango_layout_get_pixel_size (layout, &width, NULL);
  gtk_widget_set_size_request (GTK_WIDGET (self->numbers), width * (self->n_digits + 4) / 10, -1);
}

/* With nothing marked, a file stays at the same line, and a comparison starts at its top. */
void
anf_listing_view_set_listing (AnfListingView *self, AnfListing *listing, const AnfNode *marked)
{
  g_autoptr (AnfListing) old = self->listing;
  const AnfPageRow *top = row_at (self, row_at_y (self, 0));
  guint line = top != NULL && listing != NULL && !listing->is_comparison && !old->is_comparison
                   ? top->lines.start
                   : 0;
  int y;

  locate (self, self->marked_lines.end > 0 ? self->marked_lines.start : G_MAXUINT, &y);
  self->listing = listing;
  set_marked (self, marked);
  size_gutter (self);
  gtk_source_buffer_set_language (GTK_SOURCE_BUFFER (self->buffer),
                                  listing != NULL ? gtk_source_language_manager_get_language (
                                      gtk_source_language_manager_get_default (), listing->syntax)
                                                  : NULL);
  if (self->marked_lines.end > 0)
    {
      anf_listing_unfold (listing, self->marked_lines);
      fill (self, self->marked_lines.start, y, TRUE);
    }
  else
    fill (self, line, 0, TRUE);
}

static void
pick (AnfListingView *self)
{
  const AnfLine *line = self->is_updating ? NULL : line_at (self, cursor_row (self));

  if (line != NULL && line->node != NULL && anf_node_is_value (line->node)
      && line->node != self->marked && !gtk_text_buffer_get_has_selection (self->buffer))
    g_signal_emit (self, node_picked_signal, 0, line->node);
}

gboolean
anf_listing_view_search (AnfListingView *self, const char *text, int step)
{
  const AnfPageRow *row = row_at (self, cursor_row (self));
  guint line;

  gtk_source_search_settings_set_search_text (gtk_source_search_context_get_settings (self->search),
                                              *text != '\0' ? text : NULL);
  if (row == NULL || *text == '\0')
    return *text == '\0';
  line = (row->lines.start + self->listing->lines->len + step) % self->listing->lines->len;
  if (!anf_listing_search (self->listing, text, step < 0 ? -1 : 1, &line))
    return FALSE;
  go_to (self, (AnfRange){ line, line + 1 });
  pick (self);
  return TRUE;
}

/* Shows the lines that a row stands for, unless it is a line itself. */
static gboolean
open_row (AnfListingView *self, guint i)
{
  const AnfPageRow *row = row_at (self, i);

  if (row == NULL || row->kind == ANF_PAGE_ROW_LINE)
    return FALSE;
  if (row->kind == ANF_PAGE_ROW_FOLD)
    anf_listing_unfold (self->listing, row->lines);
  show_page (self, row->kind == ANF_PAGE_ROW_ABOVE ? row->lines.end - 1 : row->lines.start,
             MAX (anf_scroll_hold_y_of_row (&self->hold, i), 0));
  return TRUE;
}

static gboolean
is_edge (const AnfPageRow *row)
{
  return row != NULL && (row->kind == ANF_PAGE_ROW_ABOVE || row->kind == ANF_PAGE_ROW_BELOW);
}

void
anf_listing_view_turn_page (AnfListingView *self, GtkPositionType edge)
{
  guint row = edge == GTK_POS_TOP ? 0 : edge == GTK_POS_BOTTOM ? self->rows->len - 1 : G_MAXUINT;

  if (!anf_scroll_hold_is_active (&self->hold) && is_edge (row_at (self, row)))
    open_row (self, row);
}

static void
anf_listing_view_move_cursor (GtkTextView *view, GtkMovementStep step, int count, gboolean extends)
{
  AnfListingView *self = ANF_LISTING_VIEW (view);
  const AnfPageRow *row;
  guint line;

  anf_scroll_hold_let_go (&self->hold);
  GTK_TEXT_VIEW_CLASS (anf_listing_view_parent_class)->move_cursor (view, step, count, extends);
  row = row_at (self, cursor_row (self));
  if (extends || !is_edge (row))
    return;
  line = (row->kind == ANF_PAGE_ROW_ABOVE) == (step == GTK_MOVEMENT_BUFFER_ENDS)
             ? row->lines.start
             : row->lines.end - 1;
  show_page (self, line, gtk_widget_get_height (GTK_WIDGET (self)) / 2);
  pick (self);
}

static void
on_pressed (AnfListingView *self, int n_presses, double x, double y, GtkGesture *click)
{
  anf_scroll_hold_let_go (&self->hold);
  if (!open_row (self, row_at_y (self, y)))
    return;
  gtk_gesture_set_state (click, GTK_EVENT_SEQUENCE_CLAIMED);
  gtk_widget_grab_focus (GTK_WIDGET (self));
}

static gboolean
on_key_pressed (AnfListingView *self, guint key, guint code, GdkModifierType modifiers,
                GtkEventController *keys)
{
  if (key == GDK_KEY_Return || key == GDK_KEY_KP_Enter)
    {
      if (!open_row (self, cursor_row (self)))
        pick (self);
      return GDK_EVENT_STOP;
    }
  return GDK_EVENT_PROPAGATE;
}

static void
on_number_wanted (AnfListingView *self, GObject *lines, guint i)
{
  static const char *const signs[] = {
    [ANF_CHANGE_NONE] = " ", [ANF_CHANGE_ADDED] = "+", [ANF_CHANGE_REMOVED] = "−"
  };
  const AnfLine *line = line_at (self, i);
  g_autofree char *markup = line != NULL
                                ? g_strdup_printf ("<span color='#3584e4'>%s</span>%*u <b>%s</b>",
                                                   is_marked (self, i) ? "▌" : " ", self->n_digits,
                                                   line->number, signs[line->change])
                                : NULL;

  gtk_source_gutter_renderer_text_set_markup (GTK_SOURCE_GUTTER_RENDERER_TEXT (self->numbers),
                                              markup != NULL ? markup : "", -1);
}

/* The colours are translucent, so that they suit both light and dark. */
static void
tint_row (AnfListingView *self, GtkSnapshot *snapshot, guint i, const graphene_rect_t *bounds)
{
  static const GdkRGBA fold = { 0.5f, 0.5f, 0.5f, 0.14f }, marked = { 0.21f, 0.52f, 0.89f, 0.2f },
                       added = { 0.18f, 0.76f, 0.49f, 0.16f },
                       removed = { 0.93f, 0.2f, 0.23f, 0.14f };
  const AnfLine *line = line_at (self, i);
  const GdkRGBA *tint = line == NULL                         ? &fold
                        : line->change == ANF_CHANGE_ADDED   ? &added
                        : line->change == ANF_CHANGE_REMOVED ? &removed
                        : is_marked (self, i)                ? &marked
                                                             : NULL;

  for (int coat = 0; tint != NULL && coat <= (tint != &marked && is_marked (self, i)); coat++)
    gtk_snapshot_append_color (snapshot, tint, bounds);
}

static void
anf_listing_view_snapshot_layer (GtkTextView *view, GtkTextViewLayer layer, GtkSnapshot *snapshot)
{
  AnfListingView *self = ANF_LISTING_VIEW (view);
  GdkRectangle visible;
  GtkTextIter iter;
  int y = 0, height;

  GTK_TEXT_VIEW_CLASS (anf_listing_view_parent_class)->snapshot_layer (view, layer, snapshot);
  gtk_text_view_get_visible_rect (view, &visible);
  for (guint i = row_at_y (self, 0); layer == GTK_TEXT_VIEW_LAYER_BELOW_TEXT && i < self->rows->len
                                     && y < visible.y + visible.height;
       i++)
    {
      gtk_text_buffer_get_iter_at_line (self->buffer, &iter, i);
      gtk_text_view_get_line_yrange (view, &iter, &y, &height);
      if (height == 0)
        break;
      tint_row (self, snapshot, i, &GRAPHENE_RECT_INIT (visible.x, y, visible.width, height));
    }
}

static void
anf_listing_view_dispose (GObject *object)
{
  forget_page (ANF_LISTING_VIEW (object));
  G_OBJECT_CLASS (anf_listing_view_parent_class)->dispose (object);
}

static void
anf_listing_view_finalize (GObject *object)
{
  AnfListingView *self = ANF_LISTING_VIEW (object);

  g_clear_object (&self->search);
  g_clear_object (&self->buffer);
  g_clear_pointer (&self->listing, anf_listing_free);
  g_array_unref (self->rows);
  G_OBJECT_CLASS (anf_listing_view_parent_class)->finalize (object);
}

static GtkTextBuffer *
create_buffer (void)
{
  GtkTextBuffer *buffer = GTK_TEXT_BUFFER (anf_syntax_new_buffer ());

  gtk_text_buffer_create_tag (buffer, "added-word", "background", "rgba(46,194,126,0.35)", "weight",
                              PANGO_WEIGHT_BOLD, NULL);
  gtk_text_buffer_create_tag (buffer, "removed-word", "background", "rgba(237,51,59,0.3)", "weight",
                              PANGO_WEIGHT_BOLD, NULL);
  return buffer;
}

static void
anf_listing_view_constructed (GObject *object)
{
  AnfListingView *self = ANF_LISTING_VIEW (object);

  G_OBJECT_CLASS (anf_listing_view_parent_class)->constructed (object);
  self->buffer = create_buffer ();
  gtk_text_view_set_buffer (GTK_TEXT_VIEW (self), self->buffer);
  anf_scroll_hold_init (&self->hold, GTK_TEXT_VIEW (self));
  self->search = gtk_source_search_context_new (GTK_SOURCE_BUFFER (self->buffer), NULL);
  g_signal_connect_object (self->buffer, "notify::cursor-position", G_CALLBACK (pick), self,
                           G_CONNECT_SWAPPED);
  self->numbers = gtk_source_gutter_renderer_text_new ();
  gtk_source_gutter_renderer_set_alignment_mode (self->numbers,
                                                 GTK_SOURCE_GUTTER_RENDERER_ALIGNMENT_MODE_FIRST);
  g_signal_connect_swapped (self->numbers, "query-data", G_CALLBACK (on_number_wanted), self);
  gtk_source_gutter_insert (
      gtk_source_view_get_gutter (GTK_SOURCE_VIEW (self), GTK_TEXT_WINDOW_LEFT), self->numbers, 0);
}

static void
anf_listing_view_class_init (AnfListingViewClass *class)
{
  G_OBJECT_CLASS (class)->constructed = anf_listing_view_constructed;
  G_OBJECT_CLASS (class)->dispose = anf_listing_view_dispose;
  G_OBJECT_CLASS (class)->finalize = anf_listing_view_finalize;
  GTK_TEXT_VIEW_CLASS (class)->snapshot_layer = anf_listing_view_snapshot_layer;
  GTK_TEXT_VIEW_CLASS (class)->move_cursor = anf_listing_view_move_cursor;
  node_picked_signal = g_signal_new ("node-picked", ANF_TYPE_LISTING_VIEW, G_SIGNAL_RUN_LAST, 0,
                                     NULL, NULL, NULL, G_TYPE_NONE, 1, G_TYPE_POINTER);
}

static void
capture (AnfListingView *self, GtkEventController *controller, const char *signal,
         GCallback callback)
{
  gtk_event_controller_set_propagation_phase (controller, GTK_PHASE_CAPTURE);
  g_signal_connect_swapped (controller, signal, callback, self);
  gtk_widget_add_controller (GTK_WIDGET (self), controller);
}

static void
anf_listing_view_init (AnfListingView *self)
{
  self->rows = g_array_new (FALSE, FALSE, sizeof (AnfPageRow));
  capture (self, GTK_EVENT_CONTROLLER (gtk_gesture_click_new ()), "pressed",
           G_CALLBACK (on_pressed));
  capture (self, gtk_event_controller_key_new (), "key-pressed", G_CALLBACK (on_key_pressed));
}
