<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/anfora/Irview">
    <file alias="gtk/help-overlay.ui">shortcuts.ui</file>
    <file>inspector.ui</file>
    <file>stage-list.ui</file>
    <file>stage-row.ui</file>
    <file>style.css</file>
    <file>window.ui</file>
  </gresource>
</gresources>
