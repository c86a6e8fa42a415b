/* NVRTC, by way of the host's C++ compiler and shim.cuh. */
#include "double.h"

#include <glib/gstdio.h>
#include <string.h>

/* A misaligned access faults on a GPU, so here it traps. */
#define COMPILER_OPTIONS                                                                           \
  "-x c++ -std=c++17 -O1 -pipe -w -shared -fPIC -nostdinc -nostdlib -fvisibility=hidden "          \
  "-fno-exceptions -fno-rtti -fno-asynchronous-unwind-tables -fno-threadsafe-statics "             \
  "-fno-stack-protector -fno-strict-aliasing -fno-math-errno -ffp-contract=off "                   \
  "-fno-use-linker-plugin -fsanitize=alignment -fsanitize-undefined-trap-on-error"

struct _nvrtcProgram
{
  char *source;
  char *log;
  GByteArray *image;
  gboolean is_ptx;
};

static const int architectures[] = { 75, 80, 86, 89, 90, 100, 120 };

static const char *
prelude (void)
{
  static char *text;
  LOCK_DOUBLE ();

  if (text == NULL)
    {
      g_autofree char *interface = NULL;
      g_autofree char *shim = NULL;

      if (!g_file_get_contents (DOUBLE_FOLDER "/kernel.h", &interface, NULL, NULL)
          || !g_file_get_contents (DOUBLE_FOLDER "/shim.cuh", &shim, NULL, NULL))
        g_error ("the CUDA double needs its sources, in " DOUBLE_FOLDER);
      text = g_strconcat ("// " COMPILER_OPTIONS "\n", interface, shim, NULL);
    }
  return text;
}

/* A cache mustn't mistake these images for real ones, or for those of another shim. */
nvrtcResult
nvrtcVersion (int *major, int *minor)
{
  *major = 13;
  *minor = 1000 + g_str_hash (prelude ()) % 1000000000;
  return NVRTC_SUCCESS;
}

const char *
nvrtcGetErrorString (nvrtcResult result)
{
  return result == NVRTC_ERROR_COMPILATION ? "NVRTC_ERROR_COMPILATION" : "the double refused it";
}

nvrtcResult
nvrtcGetNumSupportedArchs (int *numArchs)
{
  *numArchs = G_N_ELEMENTS (architectures);
  return NVRTC_SUCCESS;
}

nvrtcResult
nvrtcGetSupportedArchs (int *supportedArchs)
{
  memcpy (supportedArchs, architectures, sizeof architectures);
  return NVRTC_SUCCESS;
}

nvrtcResult
nvrtcCreateProgram (nvrtcProgram *prog, const char *src, const char *name, int numHeaders,
                    const char *const *headers, const char *const *includeNames)
{
  *prog = g_new0 (struct _nvrtcProgram, 1);
  (*prog)->source = g_strdup (src);
  (*prog)->image = g_byte_array_new ();
  return NVRTC_SUCCESS;
}

nvrtcResult
nvrtcDestroyProgram (nvrtcProgram *prog)
{
  g_free ((*prog)->source);
  g_free ((*prog)->log);
  g_byte_array_unref ((*prog)->image);
  g_clear_pointer (prog, g_free);
  return NVRTC_SUCCESS;
}

static gboolean
read_architecture (const char *option, Image *image)
{
  if (!g_str_has_prefix (option, "--gpu-architecture="))
    return FALSE;
  image->is_ptx = strstr (option, "=compute_") != NULL;
  image->capability = g_ascii_strtoll (strchr (option, '_') + 1, NULL, 10);
  for (gsize i = 0; i < G_N_ELEMENTS (architectures); i++)
    if (architectures[i] == image->capability)
      return TRUE;
  return FALSE;
}

static char *
run_compiler (nvrtcProgram program, gsize *library_bytes)
{
  g_autofree char *folder = g_dir_make_tmp ("cuda-double-XXXXXX", NULL);
  g_autofree char *input = g_build_filename (folder, "kernel.cu", NULL);
  g_autofree char *output = g_build_filename (folder, "kernel.so", NULL);
  g_autofree char *text = g_strconcat (prelude (), "#line 1 \"kernel.cu\"\n", program->source,
                                       "\nDOUBLE_EXPORT_KERNEL\n", NULL);
  g_auto (GStrv) options = g_strsplit (COMPILER_OPTIONS, " ", -1);
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();
  g_auto (GStrv) command = NULL;
  char *library = NULL;
  int status;

  g_strv_builder_add (builder, DOUBLE_COMPILER);
  g_strv_builder_addv (builder, (const char **) options);
  g_strv_builder_add_many (builder, input, "-o", output, NULL);
  command = g_strv_builder_end (builder);

  /* With these flags GLib needn't fork, which is slow in a large process. */
  if (g_file_set_contents (input, text, -1, NULL)
      && g_spawn_sync (NULL, command, NULL, G_SPAWN_LEAVE_DESCRIPTORS_OPEN, NULL, NULL, NULL,
                       &program->log, &status, NULL)
      && status == 0)
    g_file_get_contents (output, &library, library_bytes, NULL);
  g_unlink (input);
  g_unlink (output);
  g_rmdir (folder);
  return library;
}

nvrtcResult
nvrtcCompileProgram (nvrtcProgram prog, int numOptions, const char *const *options)
{
  Image image = { IMAGE_MAGIC, .source_bytes = strlen (prog->source) + 1 };
  g_autofree char *library = NULL;

  for (int i = 0; i < numOptions; i++)
    if (!read_architecture (options[i], &image) && !g_str_equal (options[i], "--std=c++17")
        && !g_str_equal (options[i], "--fmad=false"))
      return refuse (NVRTC_ERROR_INVALID_OPTION, "the option %s isn't emulated", options[i]);

  count ("compilations", 1);
  library = run_compiler (prog, &image.library_bytes);
  if (library == NULL)
    return NVRTC_ERROR_COMPILATION;
  prog->is_ptx = image.is_ptx;
  g_byte_array_append (prog->image, (const guint8 *) &image, sizeof image);
  g_byte_array_append (prog->image, (const guint8 *) prog->source, image.source_bytes);
  g_byte_array_append (prog->image, (const guint8 *) library, image.library_bytes);
  return NVRTC_SUCCESS;
}

static const char *
log_of (nvrtcProgram program)
{
  return program->log != NULL ? program->log : "the double can't run " DOUBLE_COMPILER;
}

nvrtcResult
nvrtcGetProgramLogSize (nvrtcProgram prog, size_t *logSizeRet)
{
  *logSizeRet = strlen (log_of (prog)) + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult
nvrtcGetProgramLog (nvrtcProgram prog, char *log)
{
  memcpy (log, log_of (prog), strlen (log_of (prog)) + 1);
  return NVRTC_SUCCESS;
}

nvrtcResult
nvrtcGetPTXSize (nvrtcProgram prog, size_t *ptxSizeRet)
{
  *ptxSizeRet = prog->image->len;
  return NVRTC_SUCCESS;
}

nvrtcResult
nvrtcGetPTX (nvrtcProgram prog, char *ptx)
{
  memcpy (ptx, prog->image->data, prog->image->len);
  return NVRTC_SUCCESS;
}

/* A virtual architecture has no cubin. */
nvrtcResult
nvrtcGetCUBINSize (nvrtcProgram prog, size_t *cubinSizeRet)
{
  *cubinSizeRet = prog->is_ptx ? 0 : prog->image->len;
  return NVRTC_SUCCESS;
}

nvrtcResult
nvrtcGetCUBIN (nvrtcProgram prog, char *cubin)
{
  return prog->is_ptx ? NVRTC_SUCCESS : nvrtcGetPTX (prog, cubin);
}
