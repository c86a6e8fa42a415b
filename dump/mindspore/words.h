/* MindSpore's ops, attributes and constants as the text reader spells them, for the reader of its
 * drawings. */
#pragma once

#include "ir/graph.h"

typedef struct _AnfMindSporeWords AnfMindSporeWords;

AnfMindSporeWords *anf_mindspore_words_new (AnfModule *module);
void anf_mindspore_words_free (AnfMindSporeWords *words);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfMindSporeWords, anf_mindspore_words_free)

/* Sets input 0 of @node, before it gets any attribute. */
void anf_mindspore_set_op (AnfMindSporeWords *words, AnfNode *node, const char *text);
void anf_mindspore_add_attr (AnfMindSporeWords *words, AnfNode *node, const char *name,
                             const char *value);

/* The constant of @graph that is printed as @text. Ask for those of one graph at a time. */
AnfNode *anf_mindspore_constant (AnfMindSporeWords *words, AnfGraph *graph, const char *text);
