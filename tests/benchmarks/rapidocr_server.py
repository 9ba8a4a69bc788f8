"""RapidOCR's recognizer behind FastAPI, with the same request format as digitlab. Arguments: WORKER_COUNT PORT."""

import base64
import sys

import uvicorn
from fastapi import FastAPI
from ocr_engines import recognize_line
from pydantic import BaseModel

app = FastAPI()


class PredictionRequest(BaseModel):
    image: str


@app.get("/health")
def get_health():
    return {}


@app.post("/api/predict")
async def predict_text(request: PredictionRequest):
    """Run on the event loop. With one process per core, that is faster than a thread pool."""
    return {"text": recognize_line(base64.b64decode(request.image))}


if __name__ == "__main__":
    worker_count, port = map(int, sys.argv[1:])
    uvicorn.run("rapidocr_server:app", port=port, workers=worker_count, log_level="error", access_log=False)
