/* The tokens of .ir text. The first error sticks: after it nothing matches and every read gives an
 * empty result, so a parser need only check before it acts on what it has read. */
#pragma once

#include "core/text.h"
#include "ir/attrs.h"
#include "ir/type.h"

typedef struct
{
  const char *path;
  const char *text; /* what has not been let go of; it starts a line */
  guint first_line;
  const char *end;
  const char *next; /* the start of the next token */
  guint line;       /* of the next token */
  const char *last; /* the start of the token last read */
  GString *token;
  GError *error;
  gboolean is_torn; /* the end of the text may be to blame for the error */
} AnfScanner;

/* A token where it lies in the text, or in the scanner if it had escapes. */
typedef struct
{
  const char *text;
  gsize length;
} AnfToken;

void anf_scanner_init (AnfScanner *scanner, const char *text, gsize length, const char *path);
void anf_scanner_clear (AnfScanner *scanner);

/* Gives the memory of the lines before the next token back to the system, once there is much. */
void anf_scanner_let_go (AnfScanner *scanner);

static inline gboolean
anf_scanner_ok (const AnfScanner *scanner)
{
  return scanner->error == NULL;
}

/* Whether the text ends within the next token, on the line of the last. */
gboolean anf_scanner_ends_on_this_line (const AnfScanner *scanner);

/* The first cites the token last read, and the second the next. Both return FALSE. */
gboolean anf_scanner_fail (AnfScanner *scanner, const char *format, ...) G_GNUC_PRINTF (2, 3);
gboolean anf_scanner_fail_expected (AnfScanner *scanner, const char *what);

static inline gboolean
anf_scanner_sees (const AnfScanner *scanner, char symbol)
{
  return anf_scanner_ok (scanner) && *scanner->next == symbol;
}

/* Moves on to the token after the one that ends at @token_end, and is on one line. */
void anf_scanner_advance (AnfScanner *scanner, const char *token_end);

static inline gboolean
anf_scanner_accept (AnfScanner *scanner, char symbol)
{
  if (!anf_scanner_sees (scanner, symbol))
    return FALSE;
  anf_scanner_advance (scanner, scanner->next + 1);
  return TRUE;
}

static inline gboolean
anf_scanner_expect (AnfScanner *scanner, char symbol)
{
  return anf_scanner_accept (scanner, symbol)
         || anf_scanner_fail_expected (scanner, (char[]){ '\'', symbol, '\'', '\0' });
}

static inline gboolean
anf_scanner_accept_keyword (AnfScanner *scanner, const char *keyword)
{
  const char *c = scanner->next;

  for (; *keyword != '\0'; keyword++)
    if (*c++ != *keyword)
      return FALSE;
  if (anf_text_is_word_byte (*c) || !anf_scanner_ok (scanner))
    return FALSE;
  anf_scanner_advance (scanner, c);
  return TRUE;
}

/* Drives a loop over a comma-separated list whose opening bracket has been read. @n_read counts the
 * items so far. A trailing comma is allowed. */
gboolean anf_scanner_more_items (AnfScanner *scanner, guint n_read, char closing);

/* The text lasts until the next read. @what says what is expected. A name is a word or a string. */
const char *anf_scanner_word (AnfScanner *scanner, const char *what);
const char *anf_scanner_string (AnfScanner *scanner, const char *what);
const char *anf_scanner_name (AnfScanner *scanner, const char *what);

/* The same without the NUL, and so without a copy. */
AnfToken anf_scanner_word_token (AnfScanner *scanner, const char *what);
AnfToken anf_scanner_string_token (AnfScanner *scanner, const char *what);
AnfToken anf_scanner_name_token (AnfScanner *scanner, const char *what);

/* A word in which '+' may stand too. */
const char *anf_scanner_number (AnfScanner *scanner, const char *what);
gint64 anf_scanner_integer (AnfScanner *scanner, const char *what, gint64 least, gint64 most);
