/* What a window is looking at, and how: the stage, the selection, the folds and the way back. It
 * has no widgets. They tell it what the user wants, and follow its signals:
 *
 *   "page-changed"       another page or an error shows, and the selection is one of its nodes
 *   "selection-changed"  the page stays
 *   "state-changed"      the wanted place, the base, the history or being busy
 */
#pragma once

#include "viewer/gtk/page.h"
#include "viewer/scene/camera.h"

/* Where the view is to be on the page that has just arrived, or on the new selection. */
typedef struct
{
  gboolean starts_afresh;
  const AnfSceneBox *box; /* goes where @rect, of the page before, was; or NULL */
  AnfRect rect;
  AnfCamera camera; /* to go back to, unless its zoom is 0 */
  gboolean reveals; /* then the selection is brought into sight */
} AnfArrival;

#define ANF_TYPE_SESSION (anf_session_get_type ())
G_DECLARE_FINAL_TYPE (AnfSession, anf_session, ANF, SESSION, GObject)

/* What shows. The page is NULL before the first has loaded, and while there is an error. */
AnfPage *anf_session_get_page (AnfSession *self);
const GError *anf_session_get_error (AnfSession *self);
AnfNode *anf_session_get_selected (AnfSession *self);
const AnfArrival *anf_session_get_arrival (AnfSession *self);

/* What is wanted, which shows once it has loaded. */
AnfPlace anf_session_get_place (AnfSession *self);
AnfPlace anf_session_get_base (AnfSession *self);
gboolean anf_session_has_chosen_base (AnfSession *self);

/* The selection is followed there. With no place, nothing shows. */
void anf_session_set_place (AnfSession *self, AnfPlace place);

/* Forgets the selection, the folds and the history, for another dump. */
void anf_session_reset (AnfSession *self);

/* A stage is compared with the chosen base, or else with the same stage of the other dump, or else
 * with the stage before. Either may be absent. */
void anf_session_choose_base (AnfSession *self, AnfPlace base);
void anf_session_set_other_dump (AnfSession *self, AnfDump *other);
AnfDump *anf_session_get_other_dump (AnfSession *self);

void anf_session_set_look (AnfSession *self, AnfLook look);
AnfLook anf_session_get_look (AnfSession *self);

/* What runs have shown, or NULL. */
void anf_session_set_evidence (AnfSession *self, AnfEvidence *evidence);

/* The view says where it is, so that it can be kept there. */
void anf_session_set_camera (AnfSession *self, const AnfCamera *camera, gboolean has_moved);

/* @node is of the page, or NULL. The first leaves the view as it is, the second opens whatever
 * hides the node and brings it into sight, and a jump also leaves a way back. Those two take a
 * graph's node too. */
void anf_session_select (AnfSession *self, AnfNode *node);
void anf_session_reveal (AnfSession *self, AnfNode *node);
void anf_session_jump (AnfSession *self, AnfNode *node);

/* With a NULL @id, the selection is followed there. */
void anf_session_jump_to_place (AnfSession *self, AnfPlace place, const char *id);

/* @step is -1 for back, or 1. */
gboolean anf_session_can_travel (AnfSession *self, int step);
void anf_session_travel (AnfSession *self, int step);
void anf_session_step_change (AnfSession *self, int step);

void anf_session_toggle_fold (AnfSession *self, const AnfSceneGroup *group);
void anf_session_set_fold_mode (AnfSession *self, AnfFoldMode mode);

/* On the selection. */
void anf_session_focus (AnfSession *self, AnfFocus reach);
void anf_session_unfocus (AnfSession *self);
AnfFocus anf_session_get_reach (AnfSession *self);

/* FALSE if nothing is loading. */
gboolean anf_session_get_phase (AnfSession *self, AnfPhase *phase);

/* Stops loading, and wants what shows, with the look and the base that it was made with. */
void anf_session_cancel (AnfSession *self);
