# In this folder:
#   docker compose run --rm gaitwatch setup
#   docker compose up -d
name: gaitwatch

services:
  gaitwatch:
    build:
      context: ../..
      dockerfile: systemd/container/Dockerfile
    hostname: gaitwatch # the box's name in topics
    restart: unless-stopped
    init: true
    stop_grace_period: 45s
    volumes:
      - data:/data
    ports:
      - 127.0.0.1:8421:8421 # the page; take away 127.0.0.1: to let other machines open it
    # For a USB camera. The number is that of `getent group video`.
    #devices: [/dev/video0]
    #group_add: ["44"]

    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Its memory holds pictures and biometric data, which must not reach the disk.
    mem_limit: 1536m
    memswap_limit: 1536m
    ulimits:
      core: 0

volumes:
  data:
