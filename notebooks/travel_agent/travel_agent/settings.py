"""What differs between computers. Each field is read from a variable: `port` from AGENT_PORT."""

from typing import Annotated, Any

from pydantic import Field, HttpUrl, Json, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="AGENT_", env_ignore_empty=True)

    model_url: HttpUrl
    model_name: str
    model_key: SecretStr = SecretStr("none")  # a local server needs no key, but the client does
    model_options: Annotated[dict[str, Any], Json, NoDecode, Field(default="{}")]
    database: str = Field("travel_agent.sqlite", repr=False)  # an address may hold a password
    host: str = "127.0.0.1"
    port: int = Field(8000, ge=1, le=65535)
    workers: PositiveInt = 1
    max_runs: PositiveInt = 64  # at once, in each worker
    max_runs_per_user: PositiveInt = 4
