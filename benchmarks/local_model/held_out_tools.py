"""The tools of the held-out set. No lesson or tuning conversation uses them, and their data is invented."""

from typing import Literal

from langchain_core.tools import tool

from benchmarks.local_model.conversations import look_up


@tool
def boat_berth(boat_name: str) -> str:
    """Get the berth at which a boat is moored."""
    return look_up(boat_name, {"seagull": "Berth B12", "marlin": "Berth F3", "aurora": "Berth K27"})


@tool
def berth_depth(berth: str) -> str:
    """Get the depth of the water at a berth."""
    return look_up(berth, {"b12": "4.5 metres", "f3": "6.8 metres", "k27": "3.2 metres", "m9": "7.1 metres"})


@tool
def tide_time(tide: Literal["high", "low"]) -> str:
    """Get the time of today's next high or low tide."""
    return look_up(tide, {"high": "High tide is at 14:25", "low": "Low tide is at 20:40"})


@tool
def runner_bib(surname: str) -> str:
    """Get the bib number of a runner in the marathon."""
    return look_up(surname, {"moreau": "Bib 2816", "tanaka": "Bib 5093", "novak": "Bib 1147"})


@tool
def finishing_place(bib: int) -> str:
    """Get the place in which the runner with this bib finished."""
    return look_up(bib, {"2816": "Place 74", "5093": "Place 19", "1147": "Place 236", "6620": "Place 58"})


@tool
def oven_temperature(oven: str) -> str:
    """Read the thermometer in one of the bakery's ovens."""
    heat = {"bread": 235, "pastry": 190, "pizza": 410, "cake": 165}
    return look_up(oven, {name: f"The {name} oven: {degrees} °C" for name, degrees in heat.items()})


@tool
def start_timer(oven: str, minutes: int) -> str:
    """Start the timer of one oven."""
    return f"The timer of {oven} will ring in {minutes} minutes."


@tool
def paint_number(colour_name: str) -> str:
    """Get the catalogue number of a paint colour."""
    return look_up(colour_name, {"teal": "Catalogue number PT-47", "ochre": "Catalogue number PO-83"})


@tool
def tin_price(catalogue_number: str) -> str:
    """Get the price of one tin of the paint with this catalogue number."""
    return look_up(catalogue_number, {"pt-47": "29 euros", "po-83": "35 euros", "pw-10": "18 euros"})


@tool
def mix_tins(catalogue_number: str, tins: int) -> str:
    """Have some tins of the paint with this catalogue number mixed."""
    return look_up(catalogue_number, dict.fromkeys(("pt-47", "po-83", "pw-10"), f"Mixing {tins} tins."))


@tool
def tenant_flat(surname: str) -> str:
    """Get the number of the flat in which a tenant lives."""
    return look_up(surname, {"petrov": "Flat 41", "adeyemi": "Flat 67", "silva": "Flat 25"})


@tool
def meter_reading(flat: int) -> str:
    """Read the electricity meter of a flat."""
    return look_up(flat, {"41": "3920 kWh", "67": "5481 kWh", "25": "2706 kWh"})


@tool
def call_plumber(flat: int) -> str:
    """Send the plumber to a flat."""
    return f"The plumber will come to flat {flat}."


@tool
def animal_enclosure(species: str) -> str:
    """Get the number of the enclosure in which the zoo keeps a species."""
    return look_up(species, {"otter": "Enclosure 14", "lemur": "Enclosure 32", "tapir": "Enclosure 56"})


@tool
def keeper_on_duty(enclosure: int) -> str:
    """Get the name of the keeper who looks after an enclosure today."""
    return look_up(enclosure, {"14": "Keeper: Ingrid", "32": "Keeper: Mateo", "56": "Keeper: Zarina"})


@tool
def roaming_price(country: str) -> str:
    """Get the price of a day of mobile data in another country."""
    return look_up(country, {"peru": "Peru: 12 dollars", "kenya": "Kenya: 9 dollars", "nepal": "Nepal: 15 dollars"})


@tool
def block_caller(phone_number: str) -> str:
    """Block all calls from a phone number."""
    return f"Calls from {phone_number} are blocked."


HARBOUR = (berth_depth, boat_berth, tide_time)
RACE = (runner_bib, finishing_place)
BAKERY = (start_timer, oven_temperature)
PAINTS = (tin_price, mix_tins, paint_number)
FLATS = (tenant_flat, meter_reading, call_plumber)
ZOO = (keeper_on_duty, animal_enclosure)
PHONE = (roaming_price, block_caller)
