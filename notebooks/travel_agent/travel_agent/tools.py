"""What the agent can do. All of it is sample data: put your own tools here."""

from langchain.tools import BaseTool, ToolRuntime, tool

from travel_agent.context import Context, key_of_call

SAMPLE_WEATHER = {
    "Bukhara": "33 °C and sunny",
    "Dushanbe": "27 °C and sunny",
    "Khiva": "31 °C and windy",
    "Samarkand": "26 °C and cloudy",
    "Tashkent": "29 °C and sunny",
}
UNKNOWN_CITY = f"Error: unknown city. The sample data has {', '.join(SAMPLE_WEATHER)}."


@tool
def get_weather(city: str) -> str:
    """Get the current weather in one city."""
    city = city.strip().title()
    if city not in SAMPLE_WEATHER:
        return UNKNOWN_CITY
    return f"{city}: {SAMPLE_WEATHER[city]} (sample data)"


@tool
def book_train(city: str, runtime: ToolRuntime[Context]) -> str:
    """Book a train ticket to a city."""
    city = city.strip().title()
    if city not in SAMPLE_WEATHER:
        return UNKNOWN_CITY
    # A step that was cut off runs again. Its key is the same, so the second booking is ignored.
    sql = "INSERT INTO bookings VALUES (?, ?, ?) ON CONFLICT (key) DO NOTHING"
    runtime.context.database.execute(sql, key_of_call(runtime), runtime.context.user, city)
    return f"Booked: one ticket to {city} (sample data)"


TOOLS = [get_weather, book_train]
NEEDS_APPROVAL = [book_train]  # these wait for the user
NEEDS_STAFF: list[BaseTool] = []  # these wait for a member of staff
