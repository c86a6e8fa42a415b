/* The tokens of .ir text. The first error sticks: after it nothing matches and every read gives an
 * empty result, so a parser need only check before it acts on what it has read. */
#pragma once

#include "ir/attrs.h"
#include "ir/type.h"

typedef struct
{
  const char *path;
  const char *text;
  const char *end;
  const char *next; /* the start of the next token */
  guint line;       /* of the next token */
  const char *last; /* the start of the token last read */
  GString *token;
  GError *error;
} AnfScanner;

void anf_scanner_init (AnfScanner *scanner, const char *text, gsize length, const char *path);
void anf_scanner_clear (AnfScanner *scanner);

static inline gboolean
anf_scanner_ok (const AnfScanner *scanner)
{
  return scanner->error == NULL;
}

/* The first cites the token last read, and the second the next. Both return FALSE. */
gboolean anf_scanner_fail (AnfScanner *scanner, const char *format, ...) G_GNUC_PRINTF (2, 3);
gboolean anf_scanner_fail_expected (AnfScanner *scanner, const char *what);

static inline gboolean
anf_scanner_sees (const AnfScanner *scanner, char symbol)
{
  return anf_scanner_ok (scanner) && *scanner->next == symbol;
}

gboolean anf_scanner_accept (AnfScanner *scanner, char symbol);
gboolean anf_scanner_expect (AnfScanner *scanner, char symbol);
gboolean anf_scanner_accept_keyword (AnfScanner *scanner, const char *keyword);

/* Drives a loop over a comma-separated list whose opening bracket has been read. @n_read counts the
 * items so far. A trailing comma is allowed. */
gboolean anf_scanner_more_items (AnfScanner *scanner, guint n_read, char closing);

/* The text lasts until the next read. @what says what is expected. A name is a word or a string. */
const char *anf_scanner_word (AnfScanner *scanner, const char *what);
const char *anf_scanner_string (AnfScanner *scanner, const char *what);
const char *anf_scanner_name (AnfScanner *scanner, const char *what);

/* A word in which '+' may stand too. */
const char *anf_scanner_number (AnfScanner *scanner, const char *what);
gint64 anf_scanner_integer (AnfScanner *scanner, const char *what, gint64 least, gint64 most);
