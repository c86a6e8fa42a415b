/* Copies of constants on a device. The plans for all shapes share one for each. */
#pragma once

#include "core/device.h"

typedef struct _AnfUpload AnfUpload;

/* @constant must not change, or go, before the upload is released. */
AnfUpload *anf_upload_acquire (const AnfTensor *constant, AnfDevice device, GError **error);
const AnfTensor *anf_upload_get_copy (const AnfUpload *upload);
void anf_upload_release (AnfUpload *upload);
