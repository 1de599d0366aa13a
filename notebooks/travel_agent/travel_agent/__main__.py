"""The commands. `python -m travel_agent --help` lists them."""

import argparse
import sys

import uvicorn
from dotenv import load_dotenv
from pydantic import ValidationError

from travel_agent import users
from travel_agent.database import Database, open_database
from travel_agent.settings import Settings


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m travel_agent")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("serve", help="run the service")
    commands.add_parser("evaluate", help="run cases.toml on the model, and fail if a case does")
    commands.add_parser("users", help="list the users")
    commands.add_parser("remove", help="delete a user, with their chats").add_argument("name")
    token = commands.add_parser("token", help="print a new token for a user")
    token.add_argument("name")
    token.add_argument("--staff", action=argparse.BooleanOptionalAction, help="may approve")
    arguments = parser.parse_args()
    if arguments.command == "token" and not arguments.name.strip():
        parser.error("the user needs a name")

    try:
        load_dotenv(".env", encoding="utf-8-sig")  # Notepad may start a file with a mark
        settings = Settings()
        with open_database(settings.database) as database:  # makes the tables before any worker
            manage_users(arguments, database)
    except ValidationError as error:
        faults = [
            f"AGENT_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors()
        ]
        sys.exit("\n".join([*faults, "Set these in .env. The README lists the settings."]))
    except UnicodeError:
        sys.exit("Save .env as UTF-8.")
    except ImportError:
        sys.exit('PostgreSQL needs more libraries: python -m pip install -e ".[postgres]"')
    except Exception as error:
        sys.exit(f"Cannot open AGENT_DATABASE (a file or a postgresql:// address): {error}")

    if arguments.command == "evaluate":
        run_gate(settings)
    if arguments.command == "serve":
        host, port, workers = settings.host, settings.port, settings.workers
        uvicorn.run("travel_agent.app:serve", factory=True, host=host, port=port, workers=workers)


def manage_users(arguments: argparse.Namespace, database: Database) -> None:
    if arguments.command == "token":
        print(users.new_token(database, arguments.name, arguments.staff))
    if arguments.command == "users":
        for name, is_staff in users.list_users(database).items():
            print(name + " (staff)" * is_staff)
    if arguments.command == "remove":
        if arguments.name not in users.list_users(database):
            sys.exit(f"There is no user called {arguments.name!r}.")
        users.remove_user(database, arguments.name)


def run_gate(settings: Settings) -> None:
    from travel_agent.evaluation import evaluate, load_cases  # slow to import
    from travel_agent.model import make_model

    try:
        cases = load_cases()
    except ValueError as error:
        sys.exit(f"cases.toml cannot be read. It must be TOML, saved as UTF-8.\n{error}")
    results = evaluate(make_model(settings), cases)
    for case, faults in zip(cases, results, strict=True):
        print("FAILED" if faults else "passed", case.question, "; ".join(faults))
    sys.exit(int(any(results)))


if __name__ == "__main__":
    main()
