# The rig of Göttel, Felber and Schiavoni, "iperfTZ" (2019). Put in your own hosts and ports.
benches:
  pi3:
    device:
      profile: rpi3b
      ssh: {host: pi3.example.org, user: root}
    instruments:
      wall: {driver: powerspy2, port: /dev/rfcomm0}
    vars: &server {server: server.example.org}    # as the device reaches it

  # OP-TEE in a QEMU that you keep running on a metered host, with its SSH port forwarded.
  # The energy is that of the whole host as it emulates, and says nothing of an Arm board.
  emulator-host:
    device:
      ssh: {host: emulator.example.org, port: 2222, user: root}
      patience: 60s
    instruments:
      pdu: {driver: lindy, url: "http://pdu.example.org", outlet: 1, user: admin, password: "${PDU_PASSWORD}"}
    vars: *server

  # It runs teesink. With no meter for it, move it under `machines:` as  server: {ssh: {host: server.example.org}}
  server:
    device:
      ssh: {host: server.example.org}
    instruments:
      pdu: {driver: lindy, url: "http://pdu.example.org", outlet: 2, user: admin, password: "${PDU_PASSWORD}"}
