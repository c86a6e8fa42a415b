/* A scene as a picture: the drawing under a caption and its legend. */
#pragma once

#include "viewer/scene/palette.h"
#include "viewer/scene/scene.h"

typedef enum
{
  ANF_PICTURE_PNG,
  ANF_PICTURE_SVG,
  ANF_PICTURE_PDF,
} AnfPictureFormat;

/* The part of the scene's plane that a picture shows. */
AnfRect anf_scene_page (const AnfScene *scene);

/* 1, or less if the page is larger than @format allows. */
double anf_scene_export_scale (const AnfScene *scene, AnfPictureFormat format);

/* The contents of the file. */
GString *anf_scene_export (const AnfScene *scene, AnfPictureFormat format,
                           const AnfPalette *palette, GError **error);

/* Likewise, with @base to the left of @scene unless it is NULL. */
double anf_scene_export_sides_scale (const AnfScene *base, const AnfScene *scene,
                                     AnfPictureFormat format);
GString *anf_scene_export_sides (const AnfScene *base, const AnfScene *scene,
                                 AnfPictureFormat format, const AnfPalette *palette,
                                 GError **error);

/* The boxes and edges as JSON, in the coordinates of a picture at full scale. */
GString *anf_scene_export_geometry (const AnfScene *scene);
