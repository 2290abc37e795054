from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from billing.subscriptions import receive_webhook


@csrf_exempt
@require_POST
def webhook(request: HttpRequest) -> HttpResponse:
    receive_webhook(request.body, request.headers.get("Stripe-Signature", ""))
    return JsonResponse({"received": True})
