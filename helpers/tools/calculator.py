"""The calculator tool."""

from langchain_core.tools import tool

from helpers.tools.arithmetic import BadExpression, calculate


@tool
def calculator(expression: str) -> str:
    """Evaluate an arithmetic expression, such as 2 * (3 + 4)."""
    try:
        return calculate(expression)
    except BadExpression as fault:
        return f"Error: {fault}. Write plain arithmetic, such as 2 * (3 + 4)."
