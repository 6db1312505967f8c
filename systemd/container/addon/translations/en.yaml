configuration:
  box:
    name: Name
    description: This box's name, in MQTT topics and in Home Assistant.
  cameras:
    name: Cameras
    description: Each has a name and a source, such as rtsp://HOST/PATH or usb:0, and may have a login.
  notify_url:
    name: Address for alerts
    description: An Apprise address, which gets a message whenever someone is recognised.
  settings:
    name: More settings
    description: Any other of gaitwatch's settings, such as zones and alert rules, in TOML.
