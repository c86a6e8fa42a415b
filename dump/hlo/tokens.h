/* The pieces of HLO text. Each function takes its piece off the start of a span. */
#pragma once

#include "dump/span.h"

/* White space and comments. */
void anf_hlo_skip_filler (Span *text);

static inline void
skip_space (Span *text)
{
  text->start += span_first (*text) == ' ';
  if (span_first (*text) <= ' ' || *text->start == '/')
    anf_hlo_skip_filler (text);
}

/* Takes @symbol and the space before it, or else nothing. */
static inline gboolean
skip_symbol (Span *text, char symbol)
{
  Span rest = *text;

  skip_space (&rest);
  if (span_first (rest) != symbol)
    return FALSE;
  text->start = rest.start + 1;
  return TRUE;
}

/* A name without its %, an opcode, a key or a number. It is empty if there is none. */
Span anf_hlo_take_word (Span *text);

/* Takes @keyword if a name follows it. */
gboolean anf_hlo_skip_keyword (Span *text, const char *keyword);

/* A string, or brackets and what they hold. It may span lines, but fails at one that starts an
 * instruction, so damage does not spread. */
gboolean anf_hlo_skip_group (Span *text);

/* An attribute's value, which ends at a comma or with its line. */
gboolean anf_hlo_take_value (Span *text, Span *value);

/* "f32[2,3]{1,0}" or a tuple. It is empty if there is none. */
Span anf_hlo_take_shape (Span *text);

/* The next of the pairs in "{key=value key=value}", whose brace has been taken. */
gboolean anf_hlo_take_field (Span *text, Span *key, Span *value);

gboolean anf_hlo_starts_instruction (Span text);

/* Appends @text without its comments, and with one space for each run of them. */
void anf_hlo_append_plain (Span text, GString *out);

/* What a string in quotes stands for, as valid UTF-8. Any other text stands for itself. */
char *anf_hlo_unquote (Span text);
