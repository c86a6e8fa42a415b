/* What irview bisect and irview reduce share: their options, the hunt, and its report. */
#pragma once

#include "debug/run/bisect.h"
#include "tools/command.h"

typedef struct
{
  AnfRunOptions run;
  gboolean wants_nan;
  gboolean as_json;

  /* As they were typed. */
  char *seed;
  char *device_name;
  AnfDevice device;
} AnfHuntOptions;

extern AnfHuntOptions anf_hunt_options;
extern const GOptionEntry anf_hunt_entries[];

/* Hunts through @dump as the options say, with progress on a terminal. */
AnfVerdict *anf_command_hunt (const AnfDump *dump, GError **error);

void anf_verdict_print (const AnfVerdict *verdict, const AnfDump *dump);

/* Adds its keys to an open object. */
void anf_verdict_add_to_json (const AnfVerdict *verdict, JsonBuilder *json);
