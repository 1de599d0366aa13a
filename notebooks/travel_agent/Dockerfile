# Untested: this file has not been built.
FROM python:3.13-slim
WORKDIR /app
COPY pyproject.toml README.md ./
COPY travel_agent travel_agent
RUN pip install --no-cache-dir ".[mcp,postgres]" && useradd agent && install -d -o agent /data
USER agent
ENV AGENT_HOST=0.0.0.0 AGENT_DATABASE=/data/travel_agent.sqlite
VOLUME /data
EXPOSE 8000
HEALTHCHECK CMD python -c "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/health')"
CMD ["python", "-m", "travel_agent", "serve"]
