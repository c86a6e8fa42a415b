/* Which part of a scene a view shows. */
#pragma once

#include "viewer/scene/scene.h"

/* A point of the scene is at point × zoom + offset on the screen. */
typedef struct
{
  double width;
  double height;
  double zoom;
  AnfPoint offset;
  double covered; /* at the bottom, by a legend. Nothing is fitted or revealed there */
} AnfCamera;

AnfPoint anf_camera_to_scene (const AnfCamera *camera, AnfPoint point);
AnfPoint anf_camera_to_screen (const AnfCamera *camera, AnfPoint point);

/* Whether any of @rect is in sight. */
gboolean anf_camera_sees (const AnfCamera *camera, AnfRect rect);

/* The whole scene if it can be read that way, and otherwise the top of its entry. */
void anf_camera_start (AnfCamera *camera, const AnfScene *scene);

void anf_camera_fit (AnfCamera *camera, AnfRect bounds);

/* The screen point @fixed keeps showing the same thing. It stops not far past fitting @bounds. */
void anf_camera_zoom (AnfCamera *camera, double zoom, AnfPoint fixed, AnfRect bounds);

/* Brings @rect to the middle, unless it is in plain sight already. */
void anf_camera_reveal (AnfCamera *camera, AnfRect rect);

/* Pans so that the top of @to is where that of @from was. */
void anf_camera_track (AnfCamera *camera, AnfRect from, AnfRect to);

/* Pans back, if it has to, until some of @bounds shows. */
void anf_camera_keep_in_sight (AnfCamera *camera, AnfRect bounds);
