#include "runtime/uploads.h"

struct _AnfUpload
{
  const AnfTensor *constant;
  AnfDevice device;
  AnfTensor *copy;
  guint n_users;
};

static GMutex mutex;
static GHashTable *uploads;

static guint
upload_hash (gconstpointer upload)
{
  return g_direct_hash (((const AnfUpload *) upload)->constant);
}

static gboolean
upload_equal (gconstpointer first, gconstpointer second)
{
  const AnfUpload *a = first, *b = second;

  return a->constant == b->constant && anf_device_equal (a->device, b->device);
}

AnfUpload *
anf_upload_acquire (const AnfTensor *constant, AnfDevice device, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&mutex);
  AnfUpload wanted = { constant, device }, *upload;

  if (uploads == NULL)
    uploads = g_hash_table_new_full (upload_hash, upload_equal, g_free, NULL);
  upload = g_hash_table_lookup (uploads, &wanted);
  if (upload == NULL)
    {
      wanted.copy = anf_tensor_copy_on (constant, device, NULL, error);
      if (wanted.copy == NULL)
        return NULL;
      upload = g_memdup2 (&wanted, sizeof wanted);
      g_hash_table_add (uploads, upload);
    }
  upload->n_users++;
  return upload;
}

const AnfTensor *
anf_upload_get_copy (const AnfUpload *upload)
{
  return upload->copy;
}

void
anf_upload_release (AnfUpload *upload)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&mutex);

  if (--upload->n_users > 0)
    return;
  anf_tensor_unref (upload->copy);
  g_hash_table_remove (uploads, upload);
}
