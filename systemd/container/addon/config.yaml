name: gaitwatch
slug: gaitwatch
version: "0.1.0"
description: Recognise enrolled people by their walk
stage: experimental
arch: [aarch64, amd64]
services: ["mqtt:need"]
ingress: true
ingress_port: 8099
panel_icon: mdi:walk
panel_admin: true
watchdog: http://[HOST]:[PORT:8099]/
video: true
tmpfs: true
timeout: 45
options:
  box: gaitwatch
  cameras: []
schema:
  box: str(1,64)
  cameras:
    - name: str(1,64)
      source: str
      username: str?
      password: password?
  notify_url: password?
  settings: str?
