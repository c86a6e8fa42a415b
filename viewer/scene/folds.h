/* What is folded: a default, and the user's choices, by keys that last from stage to stage. */
#pragma once

#include "ir/graph.h"

typedef struct _AnfFolds AnfFolds;
typedef struct _AnfScene AnfScene;
typedef struct _AnfSceneGroup AnfSceneGroup;

typedef enum
{
  ANF_FOLD_TO_FIT,
  ANF_FOLD_NOTHING,
  ANF_FOLD_EVERYTHING,
} AnfFoldMode;

AnfFolds *anf_folds_new (AnfFoldMode mode);
AnfFolds *anf_folds_copy (const AnfFolds *folds);
void anf_folds_free (AnfFolds *folds);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfFolds, anf_folds_free)

/* Both accept NULL, which folds nothing. @is_folded is left alone if the user made no choice. */
AnfFoldMode anf_folds_get_mode (const AnfFolds *folds);
void anf_folds_apply (const AnfFolds *folds, const AnfSceneGroup *group, gboolean *is_folded);

void anf_folds_set (AnfFolds *folds, const AnfSceneGroup *group, gboolean is_folded);

/* Records that whatever hides @node in @scene is to be open, so that it stays open. */
void anf_folds_reveal (AnfFolds *folds, const AnfScene *scene, const AnfNode *node);
