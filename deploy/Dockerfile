FROM python:3.12-slim
RUN apt-get update && apt-get install -y --no-install-recommends git nodejs xvfb && rm -rf /var/lib/apt/lists/*
COPY . /opt/tercet
RUN pip install --no-cache-dir "/opt/tercet[cluster]" && useradd --create-home tercet && install -d -o tercet /data
USER tercet
WORKDIR /data
ENV AEGRA_CONFIG=/opt/tercet/langgraph.json
CMD ["uvicorn", "aegra_api.main:app", "--host", "0.0.0.0", "--port", "2026"]
