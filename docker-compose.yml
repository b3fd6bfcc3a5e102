# labd and PostgreSQL. docs/daemon.md has the steps.
services:
  labd:
    build: .
    # Shown as the benches' host. Docker would make up a new one for each container.
    hostname: labd
    init: true
    restart: unless-stopped
    # A runner gives `teardown` up to 30 s, and restores its device before it ends.
    stop_grace_period: 2m
    depends_on:
      db:
        condition: service_healthy
    environment:
      LABD_LAB: /lab/lab.yaml
      LABD_DB: postgresql://labd@db/labd
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      LABD_TOKEN: ${LABD_TOKEN:?set it in .env}
      LABD_READ_TOKEN: ${LABD_READ_TOKEN:-}
      # Add each variable that the lab file names:
      # PI3_PASSWORD: ${PI3_PASSWORD}
    ports:
      - 127.0.0.1:8765:8765
    volumes:
      - ./lab:/lab:ro
      - home:/home/labd
      # Bluetooth LE meters, through the host's BlueZ. The folder, since D-Bus makes a new socket when it restarts.
      - /run/dbus:/run/dbus:ro
      # USB meters, which get a new device number each time that they are plugged in:
      # - /dev/bus/usb:/dev/bus/usb
    # device_cgroup_rules:
    #   - c 189:* rmw
    # Serial ports. Bind a Bluetooth meter to /dev/rfcomm0 on the host first.
    # devices:
    #   - /dev/ttyUSB0:/dev/ttyUSB0
    #   - /dev/rfcomm0:/dev/rfcomm0
    # Where the host has AppArmor, Docker's own profile keeps a container from D-Bus:
    # security_opt: ["apparmor=unconfined"]
    # The numbers of the host's groups that own them, if those are not Debian's dialout (20) and plugdev (46):
    # group_add: ["986"]

  db:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: labd
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - db:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that makes the first database answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=labd]
      interval: 5s
      timeout: 5s
      retries: 12

volumes:
  db:
  home:
