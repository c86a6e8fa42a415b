/* Matching without lineage, from what the nodes compute, their names and sources, and their
 * neighbours. docs/matching.md has the method and how well it does. */
#pragma once

#include "debug/infer/traits.h"

/* Names and ids are the best evidence between the stages of one run, but mislead where a file has
 * been renumbered. Nothing in the files tells which it is, so a diff tries both. */
typedef enum
{
  ANF_TRUST_LABELS,
  ANF_TRUST_STRUCTURE,
} AnfTrust;

/* Fills in @matching, in which nothing is paired yet. */
void anf_match_by_inference (AnfMatching *matching, const AnfSurvey *survey, AnfTrust trust);
