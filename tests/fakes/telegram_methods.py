"""The Bot API methods that the fake Telegram answers. Each takes the bot and the request's fields."""

import time
from functools import partial

from tests.fakes import telegram_rules as rules
from tests.fakes.telegram_rules import ApiError, require

NOT_MODIFIED = (
    "message is not modified: specified new message content and reply markup are exactly the same"
    " as a current content and reply markup of the message"
)


def _chat(bot, chat_id, thread=None):
    require(chat_id in bot.chats, "chat not found")
    chat = bot.chats[chat_id]
    if chat.blocked:
        raise ApiError("Forbidden: bot was blocked by the user", 403)
    require(thread is None or thread in chat.topics, "message thread not found")
    return chat


def _message(chat, message_id, purpose):
    message = chat.find(message_id)
    require(message, f"message to {purpose} not found")
    return message


def _send(bot, request, **content):
    thread, markup = request.get("message_thread_id"), request.get("reply_markup")
    chat = _chat(bot, request.get("chat_id"), thread)
    rules.check_markup(markup)
    silent = request.get("disable_notification", False)
    return chat.raw(chat.add(from_bot=True, thread=thread, markup=markup, silent=silent, **content))


def _edit(bot, request, **content):
    chat = _chat(bot, request.get("chat_id"))
    message = _message(chat, request.get("message_id"), "edit")
    require(message.from_bot and (not message.markup or message.keyboard), "message can't be edited")
    content["markup"] = request.get("reply_markup")
    rules.check_markup(content["markup"])
    require(any(getattr(message, name) != value for name, value in content.items()), NOT_MODIFIED)
    message.past_buttons += [button for row in message.keyboard for button in row]
    vars(message).update(content, edits=message.edits + 1, edited_at=time.monotonic())
    return chat.raw(message)


def _words(text="", entities=(), parse_mode=None, **_):
    rules.check_text(text, parse_mode)
    return {"text": text, "entities": rules.checked_entities(text, entities)}


def _caption(content, caption="", caption_entities=(), **_):
    require(content, "file must be non-empty")
    require(len(caption) <= 1024, "message caption is too long")
    return {"text": caption, "entities": rules.checked_entities(caption, caption_entities)}


def get_me(bot):
    return bot.user | {"has_topics_enabled": bot.has_topics, "can_manage_bots": bot.manages_bots}


def send_message(bot, **request):
    previews = not request.get("link_preview_options", {}).get("is_disabled")
    return _send(bot, request, previews=previews, **_words(**request))


def send_document(bot, document, **request):
    name, content = document
    extra = {"document": bot.keep_file(content) | {"file_name": name}}
    return _send(bot, request, document_name=name, document=content, extra=extra, **_caption(content, **request))


def send_photo(bot, photo, **request):
    _, content = photo
    rules.check_photo(content)
    extra = {"photo": [bot.keep_file(content) | {"width": 1280, "height": 853}]}
    return _send(bot, request, photo=content, extra=extra, **_caption(content, **request))


def edit_message_text(bot, **request):
    return _edit(bot, request, **_words(**request))


def edit_message_media(bot, media, **request):
    return _edit(bot, request, document_name=media[0], document=media[1])


def edit_message_reply_markup(bot, **request):
    return _edit(bot, request)


def delete_message(bot, chat_id, message_id):
    message = _message(_chat(bot, chat_id), message_id, "delete")
    require(time.time() - message.date < 48 * 3600, "message can't be deleted for everyone")
    message.deleted = True
    return True


def set_message_reaction(bot, chat_id, message_id, reaction=(), **_):
    chat = _chat(bot, chat_id)
    _message(chat, message_id, "react")
    require(len(reaction) <= 1, "REACTIONS_TOO_MANY")
    require(all(each["emoji"] in rules.REACTIONS.split() for each in reaction), "REACTION_INVALID")
    chat.reactions[message_id] = reaction[0]["emoji"] if reaction else None
    return True


def send_chat_action(bot, chat_id, action, message_thread_id=None):
    _chat(bot, chat_id, message_thread_id).actions.append(action)
    return True


def send_message_draft(bot, chat_id, draft_id=0, text="", message_thread_id=None, **_):
    require(draft_id, "RANDOM_ID_INVALID")
    require(len(text) <= 4096, "message is too long")
    _chat(bot, chat_id, message_thread_id).drafts.append(text)
    return True


def answer_callback_query(bot, callback_query_id, text="", **_):
    waiting = bot.taps.get(callback_query_id, "") is None
    require(waiting, "query is too old and response timeout expired or query ID is invalid")
    require(len(text) <= 200, "MESSAGE_TOO_LONG")
    bot.taps[callback_query_id] = text
    return True


def get_file(bot, file_id):
    require(file_id in bot.files, "invalid file_id")
    size = bot.files[file_id].size
    require(size <= 20 * 2**20, "file is too big")
    return {"file_id": file_id, "file_unique_id": file_id, "file_size": size, "file_path": f"files/{file_id}"}


def set_my_commands(bot, commands=(), language_code="", **_):
    rules.check_commands(commands)
    bot.menus[language_code] = {each["command"]: each["description"] for each in commands}
    return True


def set_profile(field, longest, bot, **request):
    require(len(request.get(field, "")) <= longest, f"{field} is too long")
    bot.profile[field] = request.get(field, "")
    return True


def set_chat_menu_button(bot, chat_id=None, menu_button=None):
    rules.check_web_app(menu_button or {}, "menu button")
    (_chat(bot, chat_id) if chat_id else bot).menu_button = menu_button
    return True


def create_forum_topic(bot, chat_id, name="", **_):
    require(bot.has_topics, "the chat is not a forum")
    require(1 <= len(name) <= 128, "TOPIC_TITLE_EMPTY")
    _chat(bot, chat_id).topics[thread := bot.serial()] = name
    return {"message_thread_id": thread, "name": name, "icon_color": 0x6FB9F0}


def edit_forum_topic(bot, chat_id, message_thread_id, name, **_):
    _chat(bot, chat_id, message_thread_id).topics[message_thread_id] = name
    return True


def delete_forum_topic(bot, chat_id, message_thread_id):
    del _chat(bot, chat_id, message_thread_id).topics[message_thread_id]
    return True


def get_webhook_info(bot):
    return {"url": bot.webhook or "", "has_custom_certificate": False, "pending_update_count": len(bot.pending)}


def delete_webhook(bot, drop_pending_updates=False):
    bot.webhook = None
    if drop_pending_updates:
        bot.pending.clear()
    return True


def _managed(bot, user_id):
    require(user_id in bot.managed, "BOT_INVALID")
    return bot.managed[user_id]


def get_managed_bot_token(bot, user_id):
    return _managed(bot, user_id).token


def replace_managed_bot_token(bot, user_id):
    _managed(bot, user_id).revoke()
    return get_managed_bot_token(bot, user_id)


def set_managed_bot_access_settings(bot, user_id, **settings):
    require(len(settings.get("added_user_ids", ())) <= 10, "USERS_TOO_MUCH")
    _managed(bot, user_id).access = settings
    return True


METHODS = {
    "getMe": get_me,
    "sendMessage": send_message,
    "sendDocument": send_document,
    "sendPhoto": send_photo,
    "editMessageText": edit_message_text,
    "editMessageMedia": edit_message_media,
    "editMessageReplyMarkup": edit_message_reply_markup,
    "deleteMessage": delete_message,
    "setMessageReaction": set_message_reaction,
    "sendChatAction": send_chat_action,
    "sendMessageDraft": send_message_draft,
    "answerCallbackQuery": answer_callback_query,
    "getFile": get_file,
    "setMyCommands": set_my_commands,
    "deleteMyCommands": set_my_commands,
    "setMyName": partial(set_profile, "name", 64),
    "setMyDescription": partial(set_profile, "description", 512),
    "setMyShortDescription": partial(set_profile, "short_description", 120),
    "setChatMenuButton": set_chat_menu_button,
    "createForumTopic": create_forum_topic,
    "editForumTopic": edit_forum_topic,
    "deleteForumTopic": delete_forum_topic,
    "getWebhookInfo": get_webhook_info,
    "deleteWebhook": delete_webhook,
    "getManagedBotToken": get_managed_bot_token,
    "replaceManagedBotToken": replace_managed_bot_token,
    "setManagedBotAccessSettings": set_managed_bot_access_settings,
}
