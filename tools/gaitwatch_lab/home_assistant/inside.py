"""Runs Home Assistant Core, under its own Python, with only MQTT and the automations in a folder.

Each line of stdin is a service to call, or null. Each is answered with a line of what it holds.
"""

# mypy: disable-error-code="import-not-found"

import asyncio
import json
import logging
import sys
from typing import Any

from homeassistant import bootstrap, config_entries, core, core_config, loader
from homeassistant.components.network import util as network
from homeassistant.config import async_hass_config_yaml
from homeassistant.setup import async_setup_component

LOOPBACK = "127.0.0.1"
complaints: list[str] = []
notifications: list[str] = []


class Complaints(logging.Handler):
    """Keeps what Home Assistant warns of."""

    def emit(self, record: logging.LogRecord) -> None:
        complaints.append(f"{record.name}: {self.format(record)}")


def keep_to_loopback(event: str, arguments: tuple[Any, ...]) -> None:
    """An audit hook, which stops a call before it is made."""
    host = None
    if event in ("socket.connect", "socket.bind", "socket.sendto", "socket.sendmsg"):
        host = arguments[1][0] if isinstance(arguments[1], tuple) else None
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    is_client_port = event == "socket.bind" and arguments[1] == ("", 0)  # paho's, as it connects
    if host not in (None, LOOPBACK) and not is_client_port:
        complaints.append(f"{event} was stopped from reaching {host!r}")
        raise PermissionError(host)


async def start(folder: str, broker_port: int) -> Any:
    """Not by `hass`, which would also load the front end, analytics and discovery."""
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    config = await async_hass_config_yaml(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, config)
    await loader.async_get_custom_components(hass)
    await bootstrap.async_load_base_functionality(hass)
    await core_config.async_process_ha_core_config(hass, {})
    for name in ("homeassistant", "http", "automation", "mqtt"):
        if not await async_setup_component(hass, name, config):
            sys.exit(f"{name} did not start: {complaints}")
    hass.services.async_register(  # in place of a phone
        "notify", "notify", lambda call: notifications.append(call.data["message"])
    )
    await hass.async_start()
    if not hass.config_entries.async_entries("mqtt"):
        await add_broker(hass, broker_port)
    return hass


async def add_broker(hass: Any, port: int) -> None:
    """Fills in the form that a user would."""
    form = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
    others = {"set_client_cert": False, "set_ca_cert": "off"}
    answers = {"broker": LOOPBACK, "port": port, "other_settings": others}
    result = await hass.config_entries.flow.async_configure(form["flow_id"], answers)
    if result["type"] != "create_entry":
        sys.exit(f"the broker was refused: {result.get('errors')}")


async def serve(folder: str, broker_port: str) -> None:
    """Until stdin ends."""
    hass = await start(folder, int(broker_port))
    while line := await asyncio.to_thread(sys.stdin.readline):
        if call := json.loads(line):
            await hass.services.async_call(*call, blocking=True)
        states = {each.entity_id: each.state for each in hass.states.async_all()}
        view = {"states": states, "notifications": notifications, "complaints": complaints}
        print(json.dumps(view), flush=True)
    await hass.async_stop()


if __name__ == "__main__":
    sys.addaudithook(keep_to_loopback)
    network.async_get_source_ip = lambda _: LOOPBACK  # it would ask for a route to a public address
    logging.getLogger().addHandler(Complaints(logging.WARNING))
    logging.getLogger("aiohttp_fast_zlib").disabled = True  # it asks for a faster library
    asyncio.run(serve(*sys.argv[1:]))
