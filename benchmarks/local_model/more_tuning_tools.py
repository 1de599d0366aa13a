"""The tools of `more_tuning`. No lesson uses them, and their data is invented."""

from typing import Literal

from langchain_core.tools import tool

from benchmarks.local_model.conversations import look_up


@tool
def booking_flight(booking_reference: str) -> str:
    """Get the flight number on a booking."""
    return look_up(booking_reference, {"qz4": "Flight HY603", "rw9": "Flight LO281"})


@tool
def departure_gate(flight_number: str) -> str:
    """Get the gate from which a flight leaves."""
    return look_up(flight_number, {"hy603": "Gate C17", "lo281": "Gate A44", "tk370": "Gate D9"})


@tool
def baggage_allowance(cabin: Literal["economy", "business"]) -> str:
    """Get the weight of luggage that one passenger may check in."""
    return look_up(cabin, {"economy": "Economy: 21 kg", "business": "Business: 37 kg"})


@tool
def pet_record(pet_name: str) -> str:
    """Get the patient number of a pet at the clinic."""
    return look_up(pet_name, {"biscuit": "Patient number 7304", "pepper": "Patient number 1958"})


@tool
def next_vaccination(patient_number: int) -> str:
    """Get the month in which a patient's next vaccination is due."""
    return look_up(patient_number, {"7304": "Due in October", "1958": "Due in February", "4410": "Due in June"})


@tool
def soil_moisture(bed: str) -> str:
    """Read the moisture sensor in one garden bed."""
    levels = {"tomato": 34, "herb": 61, "rose": 48, "bean": 27}
    return look_up(bed, {name: f"The {name} bed: {level}% moisture" for name, level in levels.items()})


@tool
def water_bed(bed: str, litres: int) -> str:
    """Water one garden bed."""
    return f"Gave {litres} litres to {bed}."


@tool
def part_code(part_name: str) -> str:
    """Get the stock code of a spare part."""
    return look_up(part_name, {"gasket": "Stock code GK-220", "bearing": "Stock code BR-815"})


@tool
def units_in_stock(stock_code: str) -> str:
    """Count the units of one stock code in the warehouse."""
    return look_up(stock_code, {"gk-220": "143 units", "br-815": "67 units", "vl-090": "508 units"})


@tool
def reorder(stock_code: str, quantity: int) -> str:
    """Order more units of one stock code from the supplier."""
    return look_up(stock_code, dict.fromkeys(("gk-220", "br-815", "vl-090"), f"Ordered {quantity} units."))


@tool
def guest_room(surname: str) -> str:
    """Get the number of the room in which a hotel guest is staying."""
    return look_up(surname, {"okafor": "Room 318", "lindqvist": "Room 522", "haddad": "Room 109"})


@tool
def room_bill(room: int) -> str:
    """Get the unpaid bill of a hotel room."""
    return look_up(room, {"318": "Unpaid: 264 euros", "522": "Unpaid: 91 euros", "109": "Unpaid: 730 euros"})


@tool
def send_towels(room: int) -> str:
    """Send fresh towels to a hotel room."""
    return f"Towels are on their way to room {room}."


@tool
def film_screen(title: str) -> str:
    """Get the screen on which the cinema shows a film tonight."""
    return look_up(title, {"paper moon": "Screen 4", "night ferry": "Screen 7", "glass river": "Screen 2"})


@tool
def free_seats(screen: int) -> str:
    """Count the seats that are still free at one screen tonight."""
    return look_up(screen, {"4": "53 seats are free.", "7": "16 seats are free.", "2": "88 seats are free."})


@tool
def exchange_rate(currency: str) -> str:
    """Get today's price of one euro in another currency, given its three-letter code."""
    return look_up(currency, {"sek": "1 EUR = 11.4 SEK", "jpy": "1 EUR = 163 JPY", "pln": "1 EUR = 4.3 PLN"})


@tool
def freeze_card(last_digits: str) -> str:
    """Freeze a payment card, given its last four digits."""
    return f"The card that ends in {last_digits} is frozen."


AIRPORT = (departure_gate, booking_flight, baggage_allowance)
CLINIC = (pet_record, next_vaccination)
GARDEN = (water_bed, soil_moisture)
WAREHOUSE = (units_in_stock, reorder, part_code)
HOTEL = (guest_room, room_bill, send_towels)
CINEMA = (free_seats, film_screen)
WALLET = (exchange_rate, freeze_card)
